// A small RISC-V system around Weft. Memory lies outside it, behind two ports: the processor's and the core's.
//
//   cpu --+-- bridge -- weft_core -- m_axi_*
//         +-- uart
//         +-- timer
//         '-- memory_*
//
// map.h has the same addresses for C. The core takes its configuration from the package's defaults.
module soc #(
    parameter integer UART_BIT_CYCLES = 4,
    // Not to be set: these give the ports their widths.
    parameter integer BUS_BYTES = weft_pkg::DEFAULT_BUS_BYTES,
    parameter integer ADDRESS_BITS = weft_pkg::DEFAULT_ADDRESS_BITS,
    parameter integer QUEUES = weft_pkg::QUEUE_COUNT
) (
    input  wire clk_i,
    input  wire rst_ni,
    output wire uart_tx_o,

    // Classic Wishbone, for every address that no device here has. `more` says that the next word follows.
    output wire        memory_stb_o,
    output wire        memory_we_o,
    output wire        memory_more_o,
    output wire [31:0] memory_address_o,
    output wire [ 3:0] memory_sel_o,
    output wire [31:0] memory_wdata_o,
    input  wire        memory_ack_i,
    input  wire [31:0] memory_rdata_i,

    // The core's AXI4 master
    output wire m_axi_arvalid, m_axi_arid, m_axi_rready,
    output wire m_axi_awvalid, m_axi_awid, m_axi_wvalid, m_axi_wlast, m_axi_bready,
    input  wire m_axi_arready, m_axi_rvalid, m_axi_rid, m_axi_rlast,
    input  wire m_axi_awready, m_axi_wready, m_axi_bvalid, m_axi_bid,
    output wire [ADDRESS_BITS-1:0] m_axi_araddr, m_axi_awaddr,
    output wire [7:0] m_axi_arlen, m_axi_awlen,
    output wire [3:0] m_axi_arcache, m_axi_awcache,
    output wire [2:0] m_axi_arsize, m_axi_awsize, m_axi_arprot, m_axi_awprot,
    output wire [1:0] m_axi_arburst, m_axi_awburst,
    input  wire [1:0] m_axi_rresp, m_axi_bresp,
    input  wire [8*BUS_BYTES-1:0] m_axi_rdata,
    output wire [8*BUS_BYTES-1:0] m_axi_wdata,
    output wire [BUS_BYTES-1:0] m_axi_wstrb,

    // For measurement, and may be left open: the end of an access to the core's registers, its interrupt and its trace.
    output wire weft_ack_o,
    output wire irq_o,
    output wire [QUEUES-1:0] trace_start_o, trace_retire_o,
    output wire [weft_pkg::STATE_BITS*QUEUES-1:0] trace_state_o,
    output wire [weft_pkg::INDEX_BITS*QUEUES-1:0] trace_start_index_o, trace_retire_index_o,
    output wire [weft_pkg::HEADER_LAYER_BITS*QUEUES-1:0] trace_start_layer_o, trace_retire_layer_o
);
  localparam [31:0] FIRMWARE = 32'h0001_0000;
  localparam [31:12] WEFT = 20'h80000, UART = 20'h80001, TIMER = 20'h80002;

  // ---- The processor's bus

  wire stb, uart_busy, timer_irq;
  wire [31:0] weft_rdata;
  logic simple_ack_q;

  wire at_weft = memory_address_o[31:12] == WEFT;
  wire at_uart = memory_address_o[31:12] == UART;
  wire at_timer = memory_address_o[31:12] == TIMER;
  assign memory_stb_o = stb && !at_weft && !at_uart && !at_timer;

  always_ff @(posedge clk_i) simple_ack_q <= rst_ni && stb && (at_uart || at_timer) && !simple_ack_q;

  soc_cpu #(
      .RESET_VECTOR(FIRMWARE)
  ) cpu (
      .clk_i,
      .rst_ni,
      .weft_irq_i(irq_o),
      .timer_irq_i(timer_irq),
      .stb_o(stb),
      .we_o(memory_we_o),
      .more_o(memory_more_o),
      .address_o(memory_address_o),
      .sel_o(memory_sel_o),
      .wdata_o(memory_wdata_o),
      .ack_i(memory_ack_i || weft_ack_o || simple_ack_q),
      .rdata_i(weft_ack_o ? weft_rdata : simple_ack_q ? {31'd0, at_uart ? uart_busy : timer_irq} : memory_rdata_i)
  );

  soc_uart #(
      .BIT_CYCLES(UART_BIT_CYCLES)
  ) uart (
      .clk_i,
      .rst_ni,
      .send_i(simple_ack_q && memory_we_o && at_uart),
      .data_i(memory_wdata_o[7:0]),
      .busy_o(uart_busy),
      .tx_o  (uart_tx_o)
  );

  // The timer counts down from what was written, and interrupts while it is at 0.
  logic [31:0] timer_q;
  assign timer_irq = timer_q == 0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) timer_q <= '0;
    else if (simple_ack_q && memory_we_o && at_timer) timer_q <= memory_wdata_o;
    else if (!timer_irq) timer_q <= timer_q - 32'd1;
  end

  // ---- Weft

  wire s_axil_awvalid, s_axil_awready, s_axil_wvalid, s_axil_wready, s_axil_bvalid;
  wire s_axil_arvalid, s_axil_arready, s_axil_rvalid;
  wire [1:0] unused_bresp, unused_rresp;  // always OKAY

  soc_bridge bridge (
      .stb_i(stb && at_weft),
      .we_i (memory_we_o),
      .ack_o(weft_ack_o),
      .*
  );

  weft_core weft_core (
      .test_enable_i(1'b0),
      .s_axil_awaddr(memory_address_o[11:0]),
      .s_axil_araddr(memory_address_o[11:0]),
      .s_axil_wdata (memory_wdata_o),
      .s_axil_wstrb (memory_sel_o),
      .s_axil_rdata (weft_rdata),
      .s_axil_bready(1'b1),
      .s_axil_rready(1'b1),
      .s_axil_bresp (unused_bresp),
      .s_axil_rresp (unused_rresp),
      .*
  );
endmodule
