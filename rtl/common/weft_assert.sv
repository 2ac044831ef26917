// A named check on every clock outside a clear. A failure names the instance, the check and the time.
`ifdef WEFT_ASSERTIONS
`define WEFT_ASSERT(name, condition) always @(posedge clk_i) if (clear_i == 1'b0) begin : name assert (condition); end
`else
`define WEFT_ASSERT(name, condition)
`endif
