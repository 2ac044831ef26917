// 64 KiB of block RAM with one port, which shows again in every 64 KiB of addresses. It serves one word of the
// processor's or one burst of the core's at a time. The core's BREADY is always high.
module ulx3s_memory #(
    parameter integer BUS_BYTES    = 8,
    parameter integer ADDRESS_BITS = 32
) (
    input wire clk_i,
    input wire rst_ni,

    /* verilator lint_off UNUSEDSIGNAL */  // the addresses' other bits
    input wire [            31:0] address_i,
    input wire [ADDRESS_BITS-1:0] m_axi_araddr, m_axi_awaddr,
    /* verilator lint_on UNUSEDSIGNAL */

    input  wire        stb_i,
    input  wire        we_i,
    input  wire [ 3:0] sel_i,
    input  wire [31:0] wdata_i,
    output wire        ack_o,
    output wire [31:0] rdata_o,

    input  wire m_axi_arvalid, m_axi_rready, m_axi_awvalid, m_axi_wvalid, m_axi_wlast,
    output wire m_axi_arready, m_axi_rvalid, m_axi_rlast, m_axi_awready, m_axi_wready, m_axi_bvalid,
    input  wire  [            7:0] m_axi_arlen,
    input  wire  [8*BUS_BYTES-1:0] m_axi_wdata,
    input  wire  [  BUS_BYTES-1:0] m_axi_wstrb,
    output logic [8*BUS_BYTES-1:0] m_axi_rdata
);
  localparam integer LOW = $clog2(BUS_BYTES);
  localparam [2:0] IDLE = 0, ACCESS = 1, ACK = 2, FIRST_READ = 3, READ = 4, WRITE = 5, RESPOND = 6;

  logic [2:0] state_q;
  logic [15:LOW] word_q;
  logic [7:0] left_q;
  logic [BUS_BYTES-1:0] cpu_lanes_q;
  logic [LOW-1:2] cpu_part_q;

  assign m_axi_awready = state_q == IDLE;
  assign m_axi_arready = state_q == IDLE && !m_axi_awvalid;
  assign m_axi_rvalid = state_q == READ;
  assign m_axi_rlast = left_q == 0;
  assign m_axi_wready = state_q == WRITE;
  assign m_axi_bvalid = state_q == RESPOND;
  assign ack_o = state_q == ACK;
  assign rdata_o = m_axi_rdata[32*cpu_part_q+:32];

  wire gives = m_axi_rvalid && m_axi_rready, takes = m_axi_wvalid && m_axi_wready;
  wire reads = state_q == ACCESS || state_q == FIRST_READ || gives;

  always_ff @(posedge clk_i) begin
    case (state_q)
      IDLE: state_q <= m_axi_awvalid ? WRITE : m_axi_arvalid ? FIRST_READ : stb_i ? ACCESS : IDLE;
      ACCESS: state_q <= ACK;
      FIRST_READ: state_q <= READ;
      READ: if (gives && m_axi_rlast) state_q <= IDLE;
      WRITE: if (takes && m_axi_wlast) state_q <= RESPOND;
      default: state_q <= IDLE;
    endcase
    if (!rst_ni) state_q <= IDLE;

    if (state_q == IDLE) begin
      word_q <= m_axi_awvalid ? m_axi_awaddr[15:LOW] : m_axi_arvalid ? m_axi_araddr[15:LOW] : address_i[15:LOW];
      left_q <= m_axi_arlen;
      cpu_lanes_q <= we_i ? BUS_BYTES'(sel_i) << 4 * address_i[LOW-1:2] : '0;
      cpu_part_q <= address_i[LOW-1:2];
    end
    if (reads || takes) word_q <= word_q + 1'b1;
    if (gives) left_q <= left_q - 8'd1;
  end

  wire [BUS_BYTES-1:0] lanes = takes ? m_axi_wstrb : state_q == ACCESS ? cpu_lanes_q : '0;
  wire [8*BUS_BYTES-1:0] data = m_axi_wready ? m_axi_wdata : {BUS_BYTES / 4{wdata_i}};

  (* no_rw_check *) logic [8*BUS_BYTES-1:0] words[0:65536/BUS_BYTES-1];
  initial $readmemh("firmware.hex", words);

  always_ff @(posedge clk_i) if (reads) m_axi_rdata <= words[word_q];

  for (genvar lane = 0; lane < BUS_BYTES; lane = lane + 1) begin : writes
    always_ff @(posedge clk_i) if (lanes[lane]) words[word_q][8*lane+:8] <= data[8*lane+:8];
  end
endmodule
