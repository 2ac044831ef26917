// For any AXI4-Lite master: each request gets one response, which holds until it is taken.
module prove_registers (
    input logic        clk_i,
    input logic        rst_ni,
    input logic [11:2] awaddr_i,
    input logic        awvalid_i,
    input logic [31:0] wdata_i,
    input logic        wvalid_i,
    input logic        bready_i,
    input logic [11:2] araddr_i,
    input logic        arvalid_i,
    input logic        rready_i,
    input logic [31:0] counter_word_i
);
  logic write_ready, bvalid, arready, rvalid;
  logic [31:0] rdata;

  weft_registers dut (
      .clk_i, .rst_ni, .awaddr_i, .awvalid_i, .wdata_i, .wstrb_i(4'hf), .wvalid_i, .write_ready_o(write_ready),
      .bvalid_o(bvalid), .bready_i, .araddr_i, .arvalid_i, .arready_o(arready), .rdata_o(rdata), .rvalid_o(rvalid),
      .rready_i, .busy_i(1'b0), .done_i(1'b0), .faulted_i(1'b0), .fault_cause_i(5'd0), .fault_index_i(25'd0),
      .counter_word_i
  );

  logic begun_q = 1'b0, aw_waits_q, w_waits_q, ar_waits_q, r_waits_q;
  logic [1:0] writes_q, reads_q;  // taken and not yet answered
  logic [31:0] rdata_q;

  always_ff @(posedge clk_i) begin
    begun_q <= 1'b1;
    aw_waits_q <= rst_ni && awvalid_i && !write_ready;
    w_waits_q <= rst_ni && wvalid_i && !write_ready;
    ar_waits_q <= rst_ni && arvalid_i && !arready;
    r_waits_q <= rst_ni && rvalid && !rready_i;
    rdata_q <= rdata;
    writes_q <= rst_ni ? writes_q + (awvalid_i && wvalid_i && write_ready) - (bvalid && bready_i) : '0;
    reads_q <= rst_ni ? reads_q + (arvalid_i && arready) - (rvalid && rready_i) : '0;
  end

  always_comb begin
    assume (begun_q || !rst_ni);
    if (begun_q) begin
      assume ((!aw_waits_q || awvalid_i) && (!w_waits_q || wvalid_i) && (!ar_waits_q || arvalid_i));
      assert (writes_q == bvalid && reads_q == rvalid);
      assert (!write_ready || (aw_waits_q && w_waits_q && !bvalid));
      assert (!arready || (ar_waits_q && !rvalid));
      assert (!r_waits_q || (rvalid && rdata == rdata_q));
      cover (r_waits_q && rready_i && bvalid && bready_i && rdata == weft_pkg::ID);
    end
  end
endmodule
