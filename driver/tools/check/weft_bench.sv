// A self-checking bench for weft_core. Run it in the folder that holds the hex files. It loads memory.hex, carries out
// registers.hex, and compares all of memory with expected.hex. It prints PASS, or FAIL and stops with $fatal.
// Plusargs: +latency=CYCLES (default 64) and +stall_seed=S. Define WEFT_NETLIST for a core without parameters.
module weft_bench;
  localparam integer BUS_BYTES = weft_case::BUS_BYTES;
  // A command is three words: one of these, a register's offset and a value.
  localparam logic [31:0] WRITE = 1, EXPECT = 2, WAIT = 3;
  localparam integer CONTROL_PATIENCE = 1000, MISMATCHES_SHOWN = 10;

  logic clk = 1'b0;
  always #5 clk = !clk;
  logic [3:0] reset_shift = '0;
  always @(posedge clk) reset_shift <= {reset_shift[2:0], 1'b1};
  wire rst_n = reset_shift[3];

  logic [95:0] commands[0:weft_case::COMMANDS-1];
  logic [8*BUS_BYTES-1:0] expected[0:weft_case::MEMORY_WORDS-1];
  logic [31:0] latency, stall_seed;

  initial begin
    if (!$value$plusargs("latency=%d", latency)) latency = 64;
    if (!$value$plusargs("stall_seed=%d", stall_seed)) stall_seed = 0;
    $readmemh("memory.hex", memory.words);
    $readmemh("registers.hex", commands);
    $readmemh("expected.hex", expected);
  end

  logic [31:0] next = 0;
  logic [63:0] waited = 0, cycles = 0;
  logic offered = 1'b0, lite_awvalid = 1'b0, lite_wvalid = 1'b0, lite_arvalid = 1'b0;
  wire [31:0] kind, offset, value;
  assign {kind, offset, value} = next < weft_case::COMMANDS ? commands[next] : '0;

  wire irq, lite_awready, lite_wready, lite_bvalid, lite_arready, lite_rvalid;
  wire arvalid, arready, rlast, rvalid, rready, awvalid, awready, wlast, wvalid, wready, bvalid, bready;
  wire [31:0] lite_rdata;
  wire [weft_case::ADDRESS_BITS-1:0] araddr, awaddr;
  wire [7:0] arlen;
  wire [1:0] rresp, bresp;
  wire [8*BUS_BYTES-1:0] rdata, wdata;
  wire [BUS_BYTES-1:0] wstrb;

  weft_core
`ifndef WEFT_NETLIST
  #(
      .ARRAY_SIZE(weft_case::ARRAY_SIZE), .BUS_BYTES(BUS_BYTES), .ACT_KIB(weft_case::ACT_KIB),
      .WEIGHT_KIB(weft_case::WEIGHT_KIB), .ACC_KIB(weft_case::ACC_KIB), .SIDE_KIB(weft_case::SIDE_KIB),
      .PARAM_CHANNELS(weft_case::PARAM_CHANNELS), .RESCALE_LANES(weft_case::RESCALE_LANES),
      .ADDRESS_BITS(weft_case::ADDRESS_BITS), .VECTOR_LANES(weft_case::VECTOR_LANES)
  )
`endif
  core (
      .clk_i(clk), .rst_ni(rst_n), .test_enable_i(1'b0), .irq_o(irq),
      .s_axil_awaddr(offset[11:0]), .s_axil_awvalid(lite_awvalid), .s_axil_awready(lite_awready),
      .s_axil_wdata(value), .s_axil_wstrb(4'hf), .s_axil_wvalid(lite_wvalid), .s_axil_wready(lite_wready),
      .s_axil_bresp(), .s_axil_bvalid(lite_bvalid), .s_axil_bready(1'b1),
      .s_axil_araddr(offset[11:0]), .s_axil_arvalid(lite_arvalid), .s_axil_arready(lite_arready),
      .s_axil_rdata(lite_rdata), .s_axil_rresp(), .s_axil_rvalid(lite_rvalid), .s_axil_rready(1'b1),
      .m_axi_arid(), .m_axi_araddr(araddr), .m_axi_arlen(arlen), .m_axi_arsize(), .m_axi_arburst(),
      .m_axi_arcache(), .m_axi_arprot(), .m_axi_arvalid(arvalid), .m_axi_arready(arready),
      .m_axi_rid(1'b0), .m_axi_rdata(rdata), .m_axi_rresp(rresp), .m_axi_rlast(rlast), .m_axi_rvalid(rvalid),
      .m_axi_rready(rready),
      .m_axi_awid(), .m_axi_awaddr(awaddr), .m_axi_awlen(), .m_axi_awsize(), .m_axi_awburst(),
      .m_axi_awcache(), .m_axi_awprot(), .m_axi_awvalid(awvalid), .m_axi_awready(awready),
      .m_axi_wdata(wdata), .m_axi_wstrb(wstrb), .m_axi_wlast(wlast), .m_axi_wvalid(wvalid), .m_axi_wready(wready),
      .m_axi_bid(1'b0), .m_axi_bresp(bresp), .m_axi_bvalid(bvalid), .m_axi_bready(bready),
      .trace_state_o(), .trace_start_o(), .trace_start_index_o(), .trace_start_layer_o(),
      .trace_retire_o(), .trace_retire_index_o(), .trace_retire_layer_o()
  );

  weft_bench_memory #(.BUS_BYTES(BUS_BYTES), .WORDS(weft_case::MEMORY_WORDS)) memory (
      .clk_i(clk), .rst_ni(rst_n), .latency_i(latency), .stall_seed_i(stall_seed),
      .araddr_i(araddr[31:0]), .arlen_i(arlen), .arvalid_i(arvalid), .arready_o(arready),
      .rdata_o(rdata), .rresp_o(rresp), .rlast_o(rlast), .rvalid_o(rvalid), .rready_i(rready),
      .awaddr_i(awaddr[31:0]), .awvalid_i(awvalid), .awready_o(awready),
      .wdata_i(wdata), .wstrb_i(wstrb), .wlast_i(wlast), .wvalid_i(wvalid), .wready_o(wready),
      .bresp_o(bresp), .bvalid_o(bvalid), .bready_i(bready)
  );

  task automatic compare_memory;
    integer wrong;
    wrong = 0;
    for (integer word = 0; word < weft_case::MEMORY_WORDS; word = word + 1) begin
      for (integer i = 0; i < BUS_BYTES; i = i + 1) begin
        if (memory.words[word][8*i+:8] !== expected[word][8*i+:8] || ^expected[word][8*i+:8] === 1'bx) begin
          if (wrong < MISMATCHES_SHOWN) begin
            $display("byte 0x%h is %h, expected %h", word * BUS_BYTES + i, memory.words[word][8*i+:8],
                     expected[word][8*i+:8]);
          end
          wrong = wrong + 1;
        end
      end
    end
    if (wrong != 0) $fatal(1, "FAIL: %0d bytes of memory differ", wrong);
    else $display("PASS: %0d bytes of memory match after %0d cycles", weft_case::MEMORY_WORDS * BUS_BYTES, cycles);
    $finish;
  endtask

  // A wait's value is its limit in thousands of cycles at a latency of up to 64.
  wire [63:0] patience = kind == WAIT ? 64'(value) * 1000 * (64'(latency) / 64 + 1) : 64'(CONTROL_PATIENCE);
  wire finished = kind == WAIT ? irq === 1'b1 : offered && (kind == WRITE ? lite_bvalid : lite_rvalid) === 1'b1;

  always @(posedge clk) begin
    if (rst_n) begin
      waited <= waited + 1;
      if (lite_awready) lite_awvalid <= 1'b0;
      if (lite_wready) lite_wvalid <= 1'b0;
      if (lite_arready) lite_arvalid <= 1'b0;
      if (kind == WAIT) cycles <= cycles + 1;
      if (next == weft_case::COMMANDS) begin
        compare_memory;
      end else if (kind !== WRITE && kind !== EXPECT && kind !== WAIT) begin
        $fatal(1, "FAIL: command %0d of registers.hex is missing or unknown", next);
      end else if (finished) begin
        if (kind == EXPECT && lite_rdata !== value) begin
          $fatal(1, "FAIL: command %0d: register 0x%h is 0x%h, expected 0x%h", next, offset[11:0], lite_rdata, value);
        end
        {offered, waited} <= '0;
        next <= next + 1;
      end else if (waited > patience) begin
        $fatal(1, "FAIL: command %0d: no answer after %0d cycles", next, waited);
      end else if (!offered) begin
        offered <= 1'b1;
        {lite_awvalid, lite_wvalid, lite_arvalid} <= {kind == WRITE, kind == WRITE, kind == EXPECT};
      end
    end
  end
endmodule
