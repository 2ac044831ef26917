// Reads the program ahead of dispatch. It asks only for what its FIFO has room for, so a fetch never blocks the loads
// behind it on the read channel.
`default_nettype none

module weft_fetch #(
    parameter integer BUS_BYTES    = 16,
    parameter integer ADDRESS_BITS = 32
) (
    input  wire clk_i,
    input  wire clear_i,
    output wire moving_o,  // something may change at the next edge

    input wire  [        ADDRESS_BITS-1:6] program_base_i,
    input wire  [weft_pkg::INDEX_BITS-1:0] program_count_i,

    output logic                    request_o,
    output logic [ADDRESS_BITS-1:0] address_o,
    output logic [             7:0] length_o,   // beats - 1
    input  wire                     grant_i,

    input wire                    beat_i,
    input wire  [8*BUS_BYTES-1:0] beat_data_i,
    input wire                    beat_error_i,

    output logic                               valid_o,
    output logic [8*weft_pkg::INSTR_BYTES-1:0] instr_o,
    output logic                               error_o,
    input  wire                                pop_i
);
  localparam integer BITS = 8 * weft_pkg::INSTR_BYTES;
  localparam integer BEATS = weft_pkg::INSTR_BYTES / BUS_BYTES;
  localparam integer LONGEST = weft_pkg::BURST_BEATS / BEATS;  // AXI3 takes no more beats
  localparam integer BURST = weft_pkg::FETCH_BURST < LONGEST ? weft_pkg::FETCH_BURST : LONGEST;
  localparam integer INDEX_BITS = weft_pkg::INDEX_BITS;

  logic [ADDRESS_BITS-1:6] next_q;
  logic [INDEX_BITS-1:0] left_q;
  logic [7:0] room_q, burst_q;
  wire [7:0] to_boundary = 8'(BURST) - 8'(next_q[6+:$clog2(BURST)]);
  wire [7:0] burst = left_q < INDEX_BITS'(to_boundary) ? left_q[7:0] : to_boundary;
  wire asks = burst != 0 && burst <= room_q;

  assign address_o = {next_q, 6'd0};
  assign length_o  = 8'(32'(burst_q) * BEATS - 1);

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      request_o <= 1'b0;
      next_q <= program_base_i;
      left_q <= program_count_i;
      room_q <= 8'(weft_pkg::FETCH_DEPTH);
    end else begin
      room_q <= room_q + 8'(pop_i) - (grant_i ? burst_q : 8'd0);
      if (grant_i) begin
        request_o <= 1'b0;
        next_q <= next_q + (ADDRESS_BITS - 6)'(burst_q);
        left_q <= left_q - INDEX_BITS'(burst_q);
      end else if (!request_o) begin
        request_o <= asks;
        burst_q <= burst;
      end
    end
  end

  logic [BITS-1:0] assembled_q;
  logic [2:0] beats_q;
  logic whole_q, error_q;
  wire empty;

  assign moving_o = request_o || asks || beat_i || whole_q || pop_i || !(valid_o || empty);

  always_ff @(posedge clk_i) begin
    whole_q <= 1'b0;
    if (clear_i) begin
      beats_q <= '0;
      error_q <= 1'b0;
    end else if (beat_i) begin
      assembled_q <= BITS'({beat_data_i, assembled_q} >> 8 * BUS_BYTES);
      whole_q <= beats_q == 3'(BEATS - 1);
      beats_q <= beats_q == 3'(BEATS - 1) ? 3'd0 : beats_q + 3'd1;
      // The first bad instruction ends the program, so the flag need not fall.
      error_q <= error_q || beat_error_i;
    end
  end

  // `room_q` keeps the FIFO from filling.
  /* verilator lint_off PINCONNECTEMPTY */
  weft_fifo #(.WIDTH(BITS + 1), .DEPTH(weft_pkg::FETCH_DEPTH)) fifo (
      .clk_i, .clear_i, .push_i(whole_q), .data_i({error_q, assembled_q}), .full_o(),
      .valid_o, .head_o({error_o, instr_o}), .pop_i, .empty_o(empty)
  );
  /* verilator lint_on PINCONNECTEMPTY */

  `WEFT_ASSERT(room_is_counted, room_q <= 8'(weft_pkg::FETCH_DEPTH))
endmodule

`default_nettype wire
