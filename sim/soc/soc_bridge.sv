// The handshakes of one Wishbone access as those of AXI4-Lite. Wishbone holds the address and data until `ack_o`, so
// they go straight to the slave. RREADY and BREADY must be tied high.
module soc_bridge (
    input wire clk_i,
    input wire rst_ni,

    input  wire stb_i,
    input  wire we_i,
    output wire ack_o,

    output wire s_axil_awvalid,
    input  wire s_axil_awready,
    output wire s_axil_wvalid,
    input  wire s_axil_wready,
    input  wire s_axil_bvalid,
    output wire s_axil_arvalid,
    input  wire s_axil_arready,
    input  wire s_axil_rvalid
);
  logic address_taken_q, data_taken_q;

  assign s_axil_awvalid = stb_i && we_i && !address_taken_q;
  assign s_axil_wvalid = stb_i && we_i && !data_taken_q;
  assign s_axil_arvalid = stb_i && !we_i && !address_taken_q;
  assign ack_o = s_axil_bvalid || s_axil_rvalid;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || ack_o) begin
      address_taken_q <= 1'b0;
      data_taken_q <= 1'b0;
    end else begin
      if ((s_axil_awvalid && s_axil_awready) || (s_axil_arvalid && s_axil_arready)) address_taken_q <= 1'b1;
      if (s_axil_wvalid && s_axil_wready) data_taken_q <= 1'b1;
    end
  end
endmodule
