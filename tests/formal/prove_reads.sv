// Fetch, load and the read port together, for any legal load and any slave: an address holds until it is taken, no
// burst crosses 4 KiB or has more than 16 beats, and at most 16 are in flight.
module prove_reads #(
    parameter integer BUS_BYTES = 16
) (
    input logic        clk_i,
    input logic        clear_i,
    input logic        halt_i,
    input logic [25:0] program_base_i,
    input logic [23:0] program_count_i,
    input logic        fetch_pop_i,
    input logic        offer_i,
    input weft_load_t  instr_i,
    input logic [31:0] base_i,
    input logic [31:0] size_i,
    input logic        act_taken_i,
    input logic        arready_i,
    input logic        rvalid_i,
    input logic        rlast_i
);
  localparam integer BURST = BUS_BYTES == 8 ? 2 : 4;

  wire load_idle;  // probe load.idle_q
  logic fetch_request, fetch_grant, load_request, load_grant, arvalid, rready;
  logic [31:0] fetch_address, load_address, araddr;
  logic [7:0] fetch_length, arlen;
  weft_burst_t load_burst;

  weft_fetch #(.BUS_BYTES(BUS_BYTES)) fetch (
      .clk_i, .clear_i, .program_base_i, .program_count_i, .request_o(fetch_request), .address_o(fetch_address),
      .length_o(fetch_length), .grant_i(fetch_grant), .beat_i(1'b0), .pop_i(fetch_pop_i)
  );
  weft_load #(.BUS_BYTES(BUS_BYTES)) load (
      .clk_i, .clear_i, .start_i(offer_i && load_idle), .instr_i, .region_bases_i({16{base_i}}),
      .region_sizes_i({16{size_i}}), .request_o(load_request), .address_o(load_address), .burst_o(load_burst),
      .grant_i(load_grant)
  );
  weft_read_port #(.BUS_BYTES(BUS_BYTES)) dut (
      .clk_i, .clear_i, .halt_i, .fetch_request_i(fetch_request), .fetch_address_i(fetch_address),
      .fetch_length_i(fetch_length), .fetch_grant_o(fetch_grant), .load_request_i(load_request),
      .load_address_i(load_address), .load_burst_i(load_burst),
      .load_grant_o(load_grant), .araddr_o(araddr), .arlen_o(arlen),
      .arvalid_o(arvalid), .arready_i, .rlast_i, .rvalid_i, .rready_o(rready), .act_taken_i
  );

  wire [7:0] fetch_burst;  // probe fetch.burst_q
  wire [22:0] load_left;  // probe load.left_q
  wire checking;  // probe load.checking_q
  wire address_valid;  // probe dut.address_valid_q
  wire [4:0] recorded;  // probe dut.bursts.count_q

  logic begun_q = 1'b0, waiting_q;
  logic [39:0] offered_q;
  logic [5:0] in_flight_q;

  always_ff @(posedge clk_i) begin
    begun_q <= 1'b1;
    waiting_q <= arvalid && !arready_i;
    offered_q <= {arlen, araddr};
    in_flight_q <= clear_i ? '0 : in_flight_q + (arvalid && arready_i) - (rvalid_i && rready && rlast_i);
  end

  always_comb begin
    assume (begun_q || clear_i);
    assume (instr_i.bytes != 0);
    if (begun_q) begin
      assume (!rvalid_i || in_flight_q != 0);
      assert (!fetch_request || (fetch_burst != 0 && fetch_address[7:6] % BURST + fetch_burst <= BURST));
      assert (!load_request || (load_left != 0 && !checking && !load_idle));
      assert (!checking || !load_idle);
      assert (7'(in_flight_q) + address_valid == recorded && recorded <= weft_pkg::BURSTS_IN_FLIGHT);
      assert (!waiting_q || clear_i || (arvalid && offered_q == {arlen, araddr}));
      assert (!address_valid || (araddr % BUS_BYTES == 0 && araddr[11:0] + (arlen + 1) * BUS_BYTES <= 4096));
      assert (!address_valid || arlen < 16);
      cover (waiting_q && arready_i && arvalid && arlen == 15 && araddr[11:0] + 16 * BUS_BYTES == 4096);
      cover (rvalid_i && rready && rlast_i && load_grant);
    end
  end
endmodule
