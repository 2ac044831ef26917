// The AXI read channels, shared by fetch, which goes first, and load. Bursts return in order, so a FIFO says where each
// belongs. A beat is registered and then offered for one cycle, unless a drain has the activation SRAM or
// the accumulators keep it waiting.
`default_nettype none

module weft_read_port #(
    parameter integer BUS_BYTES    = 16,
    parameter integer ADDRESS_BITS = 32
) (
    input  wire  clk_i,
    input  wire  clear_i,
    input  wire  halt_i,
    output logic idle_o,
    output wire  moving_o,  // something may change at the next edge

    input  wire                     fetch_request_i,
    input  wire  [ADDRESS_BITS-1:0] fetch_address_i,
    input  wire  [             7:0] fetch_length_i,
    output logic                    fetch_grant_o,

    input  wire                     load_request_i,
    input  wire  [ADDRESS_BITS-1:0] load_address_i,
    input  weft_burst_t             load_burst_i,
    output logic                    load_grant_o,
    output logic                    loads_in_flight_o,

    output logic [ADDRESS_BITS-1:0] araddr_o,
    output logic [            7:0] arlen_o,
    output logic                   arvalid_o,
    input  wire                    arready_i,
    input  wire  [8*BUS_BYTES-1:0] rdata_i,
    input  wire                    rerror_i,
    input  wire                    rlast_i,
    input  wire                    rvalid_i,
    output logic                   rready_o,

    input  wire                            act_taken_i,
    output weft_fill_t                     acc_beat_o,      // also while it waits
    input  wire                            acc_waits_i,
    output logic                           blocked_o,
    output logic                           fetch_beat_o,
    output weft_span_t                     load_beat_o,
    output logic [        8*BUS_BYTES-1:0] beat_data_o,
    output logic                           beat_error_o,
    output logic [weft_pkg::SRAM_BITS-1:0] beat_sram_o,
    output logic [                    7:0] bytes_loaded_o,  // of the beat
    output logic                           retire_o,        // in the cycle of a load's last SRAM write
    output logic                           error_o
);
  localparam integer BEAT_BITS = $clog2(BUS_BYTES);
  localparam integer PLACE_BITS = weft_pkg::LOAD_ADDRESS_BITS;

  // Addresses

  logic full, address_valid_q;
  logic [4:0] loads_q;
  wire can_ask = (!address_valid_q || arready_i) && !full && !halt_i;
  wire [BEAT_BITS-1:0] first_lane = load_address_i[BEAT_BITS-1:0];
  wire [10:0] last_byte = 11'(first_lane) + load_burst_i.bytes - 11'd1;

  assign fetch_grant_o = can_ask && fetch_request_i;
  assign load_grant_o = can_ask && !fetch_request_i && load_request_i;
  assign arvalid_o = address_valid_q && !clear_i;  // low from the first edge of a reset
  assign loads_in_flight_o = loads_q != 0;

  always_ff @(posedge clk_i) begin
    address_valid_q <= !clear_i && (fetch_grant_o || load_grant_o || (address_valid_q && !arready_i));
    if (fetch_grant_o) begin
      araddr_o <= fetch_address_i;
      arlen_o  <= fetch_length_i;
    end else if (load_grant_o) begin
      araddr_o <= {load_address_i[ADDRESS_BITS-1:BEAT_BITS], BEAT_BITS'(0)};
      arlen_o  <= 8'(last_byte >> BEAT_BITS);
    end
  end

  logic burst_valid, burst_is_load, burst_last;
  logic [weft_pkg::SRAM_BITS-1:0] burst_sram;
  logic [PLACE_BITS-1:0] burst_address;
  logic [BEAT_BITS-1:0] burst_first_lane, burst_last_lane;
  wire accept = rvalid_i && rready_o;

  weft_fifo #(.WIDTH(2 + weft_pkg::SRAM_BITS + PLACE_BITS + 2 * BEAT_BITS), .DEPTH(weft_pkg::BURSTS_IN_FLIGHT)) bursts (
      .clk_i, .clear_i, .push_i(fetch_grant_o || load_grant_o), .full_o(full),
      .data_i({
        !fetch_request_i, load_burst_i.last, load_burst_i.sram, load_burst_i.sram_address, first_lane,
        last_byte[BEAT_BITS-1:0]
      }),
      .valid_o(burst_valid), .pop_i(accept && rlast_i), .empty_o(idle_o),
      .head_o({burst_is_load, burst_last, burst_sram, burst_address, burst_first_lane, burst_last_lane})
  );

  // Data

  logic load_valid_q, in_burst_q, last_q;
  logic [31:0] beat_address_q;
  logic [PLACE_BITS-1:0] first_byte_q;
  logic [7:0] first_q, stop_q;
  wire [7:0] first = in_burst_q ? 8'd0 : 8'(burst_first_lane);
  wire [7:0] stop = rlast_i ? 8'(burst_last_lane) + 8'd1 : 8'(BUS_BYTES);
  wire delivers = load_valid_q && !blocked_o;

  assign blocked_o = (load_valid_q && act_taken_i && beat_sram_o == weft_pkg::SRAM_ACT) || acc_waits_i;
  assign acc_beat_o = {load_valid_q && beat_sram_o == weft_pkg::SRAM_ACC, bytes_loaded_o, first_byte_q, beat_address_q};
  assign load_beat_o = {delivers, stop_q, first_q, beat_address_q};
  assign moving_o = fetch_request_i || !idle_o || fetch_beat_o || load_valid_q || retire_o || error_o;
  assign rready_o = burst_valid && !blocked_o && !clear_i;

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      fetch_beat_o <= 1'b0;
      load_valid_q <= 1'b0;
      in_burst_q <= 1'b0;
      loads_q <= '0;
      retire_o <= 1'b0;
      error_o <= 1'b0;
    end else begin
      fetch_beat_o <= accept && !burst_is_load;
      load_valid_q <= blocked_o || (accept && burst_is_load);
      loads_q <= loads_q + 5'(load_grant_o) - 5'(accept && rlast_i && burst_is_load);
      retire_o <= delivers && last_q && !beat_error_o && !error_o;
      error_o <= delivers && beat_error_o;
      if (accept) in_burst_q <= !rlast_i;
    end
    if (accept) begin
      beat_data_o <= rdata_i;
      beat_error_o <= rerror_i;
      beat_sram_o <= burst_sram;
      beat_address_q <= in_burst_q ? beat_address_q + 32'(BUS_BYTES) : 32'(burst_address) - 32'(burst_first_lane);
      first_byte_q <= in_burst_q ? PLACE_BITS'(beat_address_q + 32'(BUS_BYTES)) : burst_address;
      {first_q, stop_q, bytes_loaded_o} <= {first, stop, stop - first};
      last_q <= rlast_i && burst_last;
    end
  end

  `WEFT_ASSERT(burst_within_4_kib, !arvalid_o || 32'(araddr_o[11:0]) + (32'(arlen_o) + 1) * BUS_BYTES <= 4096)
  `WEFT_ASSERT(burst_suits_axi3, !arvalid_o || arlen_o < 16)
  `WEFT_ASSERT(no_unasked_beat, !(rvalid_i && idle_o))
endmodule

`default_nettype wire
