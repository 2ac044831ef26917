// The RISC-V system on a ULX3S: a 50 MHz clock, block RAM that wakes with the firmware in it, and the UART on the USB
// port at 1,000,000 baud.
module ulx3s (
    input  wire        clk_25mhz_i,
    input  wire        button_ni,    // PWR, which runs the firmware again
    output wire        uart_tx_o,
    output logic [1:0] leds_o,       // the firmware has ended; with a status other than 0
    output wire        wifi_gpio0_o  // high, for the ESP32 to start as usual
);
  localparam integer BUS_BYTES = weft_pkg::DEFAULT_BUS_BYTES;
  localparam integer ADDRESS_BITS = weft_pkg::DEFAULT_ADDRESS_BITS;
  localparam [31:0] EXIT = 32'hf000_0000;

  assign wifi_gpio0_o = 1'b1;

  // ---- Clock and reset

  wire clk_i, locked;

  // The oscillator inside runs at 25 x 2 x 12 MHz. These are the settings of `ecppll -i 25 -o 50`.
  (* ICP_CURRENT = "12", LPF_RESISTOR = "8", MFG_ENABLE_FILTEROPAMP = "1", MFG_GMCREF_SEL = "2" *)
  EHXPLLL #(.CLKI_DIV(1), .CLKFB_DIV(2), .CLKOP_DIV(12), .CLKOP_CPHASE(5), .FEEDBK_PATH("CLKOP")) pll (
      .CLKI(clk_25mhz_i), .CLKFB(clk_i), .CLKOP(clk_i), .LOCK(locked), .RST(1'b0), .STDBY(1'b0), .PLLWAKESYNC(1'b0),
      .ENCLKOP(1'b0), .PHASESEL0(1'b0), .PHASESEL1(1'b0), .PHASEDIR(1'b1), .PHASESTEP(1'b1), .PHASELOADREG(1'b1)
  );

  // The first two stages synchronise. The others stretch the shortest bounce past the four edges that the core needs.
  logic [7:0] running_q = '0;
  logic rst_ni = 1'b0;

  always_ff @(posedge clk_i) begin
    running_q <= {running_q[6:0], locked && button_ni};
    rst_ni <= &running_q[7:2];
  end

  // ---- The system

  wire stb, we, ack;
  wire [31:0] address, wdata, rdata;
  wire [3:0] sel;

  wire m_axi_arvalid, m_axi_arready, m_axi_rvalid, m_axi_rready, m_axi_rlast;
  wire m_axi_awvalid, m_axi_awready, m_axi_wvalid, m_axi_wready, m_axi_wlast, m_axi_bvalid;
  wire [ADDRESS_BITS-1:0] m_axi_araddr, m_axi_awaddr;
  wire [7:0] m_axi_arlen;
  wire [8*BUS_BYTES-1:0] m_axi_rdata, m_axi_wdata;
  wire [BUS_BYTES-1:0] m_axi_wstrb;

  /* verilator lint_off PINMISSING */  // what never varies, and the trace
  soc #(.UART_BIT_CYCLES(50)) soc (
      .clk_i, .rst_ni, .uart_tx_o,
      .memory_stb_o(stb), .memory_we_o(we), .memory_address_o(address), .memory_sel_o(sel), .memory_wdata_o(wdata),
      .memory_ack_i(ack), .memory_rdata_i(rdata),
      .m_axi_arvalid, .m_axi_arready, .m_axi_araddr, .m_axi_arlen,
      .m_axi_rvalid, .m_axi_rready, .m_axi_rdata, .m_axi_rlast, .m_axi_rid(1'b0), .m_axi_rresp(2'b00),
      .m_axi_awvalid, .m_axi_awready, .m_axi_awaddr,
      .m_axi_wvalid, .m_axi_wready, .m_axi_wdata, .m_axi_wstrb, .m_axi_wlast,
      .m_axi_bvalid, .m_axi_bid(1'b0), .m_axi_bresp(2'b00)
  );
  /* verilator lint_on PINMISSING */

  ulx3s_memory #(.BUS_BYTES(BUS_BYTES), .ADDRESS_BITS(ADDRESS_BITS)) memory (
      .stb_i(stb), .we_i(we && !address[31]), .address_i(address), .sel_i(sel), .wdata_i(wdata), .ack_o(ack),
      .rdata_o(rdata), .*
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) leds_o <= '0;
    else if (ack && we && address == EXIT) leds_o <= {wdata != 0, 1'b1};
  end
endmodule
