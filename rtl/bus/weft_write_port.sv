// The AXI write channels. A burst is launched only when all its beats are buffered, so a halt can always let the
// launched ones finish. A drain retires the cycle after the response to its last burst.
`default_nettype none

module weft_write_port #(
    parameter integer BUS_BYTES    = 16,
    parameter integer ADDRESS_BITS = 32
) (
    input  wire  clk_i,
    input  wire  clear_i,
    input  wire  halt_i,
    output logic idle_o,     // no burst is launched and unanswered
    output logic pending_o,  // some chunk is not yet answered for
    output wire  moving_o,   // something may change at the next edge

    input  wire                    valid_i,
    output logic                   ready_o,
    input  wire  [ADDRESS_BITS-1:0] address_i,
    input  wire  [            7:0] bytes_i,
    input  wire  [8*BUS_BYTES-1:0] data_i,
    input  wire                    last_i,
    output logic                   retire_o,
    output logic                   error_o,

    output logic [ADDRESS_BITS-1:0] awaddr_o,
    output logic [            7:0] awlen_o,
    output logic                   awvalid_o,
    input  wire                    awready_i,
    output logic [8*BUS_BYTES-1:0] wdata_o,
    output logic [  BUS_BYTES-1:0] wstrb_o,
    output logic                   wlast_o,
    output logic                   wvalid_o,
    input  wire                    wready_i,
    input  wire                    berror_i,
    input  wire                    bvalid_i
);
  localparam integer BYTE_BITS = $clog2(BUS_BYTES);
  localparam integer BEAT_BITS = ADDRESS_BITS - BYTE_BITS;
  localparam integer LENGTH_BITS = $clog2(weft_pkg::BURST_BEATS);

  logic combiner_empty, beat_valid, closes, last, beats_full, closed_full;
  logic [BEAT_BITS-1:0] beat;
  logic [8*BUS_BYTES-1:0] data;
  logic [BUS_BYTES-1:0] strobes;
  logic [LENGTH_BITS-1:0] length_q;  // beats so far in the open burst
  wire has_room = !beats_full && !closed_full;
  wire buffers = beat_valid && has_room;

  weft_combiner #(.BUS_BYTES(BUS_BYTES), .ADDRESS_BITS(ADDRESS_BITS)) combiner (
      .clk_i, .clear_i, .empty_o(combiner_empty), .valid_i, .ready_o, .address_i, .bytes_i, .data_i, .last_i,
      .valid_o(beat_valid), .ready_i(has_room), .beat_o(beat), .data_o(data), .strobes_o(strobes), .closes_o(closes),
      .last_o(last)
  );

  logic head_valid, beats_empty, burst_valid, burst_last;
  logic launched_full, oldest_valid, oldest_last, address_valid_q;
  logic [BEAT_BITS-1:0] burst_beat;
  logic [LENGTH_BITS-1:0] burst_length;
  logic [4:0] unsent_q;  // launched bursts whose last beat has not gone
  wire launch = burst_valid && (!address_valid_q || awready_i) && !launched_full && !halt_i;
  wire answered = bvalid_i && oldest_valid;
  wire sends = wvalid_o && wready_i;

  // Two bursts deep: one fills while the other goes.
  weft_fifo #(.WIDTH(9 * BUS_BYTES + 1), .DEPTH(2 * weft_pkg::BURST_BEATS)) beats (
      .clk_i, .clear_i, .push_i(buffers), .data_i({closes, strobes, data}), .full_o(beats_full),
      .valid_o(head_valid), .head_o({wlast_o, wstrb_o, wdata_o}), .pop_i(sends), .empty_o(beats_empty)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  weft_fifo #(.WIDTH(1 + LENGTH_BITS + BEAT_BITS), .DEPTH(weft_pkg::BURSTS_IN_FLIGHT)) closed (
      .clk_i, .clear_i, .push_i(buffers && closes), .data_i({last, length_q, beat - BEAT_BITS'(length_q)}),
      .full_o(closed_full), .valid_o(burst_valid), .head_o({burst_last, burst_length, burst_beat}), .pop_i(launch),
      .empty_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  weft_fifo #(.WIDTH(1), .DEPTH(weft_pkg::BURSTS_IN_FLIGHT)) launched (
      .clk_i, .clear_i, .push_i(launch), .data_i(burst_last), .full_o(launched_full),
      .valid_o(oldest_valid), .head_o(oldest_last), .pop_i(answered), .empty_o(idle_o)
  );

  // The valids are low from the first edge of a reset.
  assign awvalid_o = address_valid_q && !clear_i;
  assign wvalid_o  = head_valid && unsent_q != 0 && !clear_i;
  assign pending_o = !combiner_empty || !beats_empty || !idle_o;
  assign moving_o  = valid_i || pending_o || retire_o || error_o;

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      length_q <= '0;
      unsent_q <= '0;
      address_valid_q <= 1'b0;
      retire_o <= 1'b0;
      error_o <= 1'b0;
    end else begin
      if (buffers) length_q <= closes ? '0 : length_q + LENGTH_BITS'(1);
      unsent_q <= unsent_q + 5'(launch) - 5'(sends && wlast_o);
      address_valid_q <= launch || (address_valid_q && !awready_i);
      retire_o <= answered && oldest_last && !berror_i && !error_o;
      error_o <= answered && berror_i;
    end
    if (launch) begin
      awaddr_o <= {burst_beat, BYTE_BITS'(0)};
      awlen_o  <= 8'(burst_length);
    end
  end

  `WEFT_ASSERT(burst_within_4_kib, !awvalid_o || 32'(awaddr_o[11:0]) + (32'(awlen_o) + 1) * BUS_BYTES <= 4096)
  `WEFT_ASSERT(no_unasked_response, !bvalid_i || oldest_valid)
endmodule

`default_nettype wire
