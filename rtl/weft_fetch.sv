// Reads the program ahead of dispatch. It asks only for what its FIFO has room for, so a fetch never blocks the loads
// behind it on the read channel.
module weft_fetch #(
    parameter integer BUS_BYTES = 16
) (
    input logic clk_i,
    input logic clear_i,

    input logic [25:0] program_base_i,
    input logic [23:0] program_count_i,

    output logic        request_o,
    output logic [31:0] address_o,
    output logic [ 7:0] length_o,   // beats - 1
    input  logic        grant_i,

    input logic                   beat_i,
    input logic [8*BUS_BYTES-1:0] beat_data_i,
    input logic                   beat_error_i,

    output logic                               valid_o,
    output logic [8*weft_pkg::INSTR_BYTES-1:0] instr_o,
    output logic                               error_o,
    input  logic                               pop_i
);
  localparam integer BITS = 8 * weft_pkg::INSTR_BYTES;
  localparam integer BEATS = weft_pkg::INSTR_BYTES / BUS_BYTES;
  localparam integer BURST_BITS = $clog2(weft_pkg::FETCH_BURST);

  logic [25:0] next_q;
  logic [23:0] left_q;
  logic [7:0] room_q, burst_q;
  wire [7:0] to_boundary = 8'(weft_pkg::FETCH_BURST) - 8'(next_q[BURST_BITS-1:0]);
  wire [7:0] burst = left_q < 24'(to_boundary) ? left_q[7:0] : to_boundary;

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
        next_q <= next_q + 26'(burst_q);
        left_q <= left_q - 24'(burst_q);
      end else if (!request_o) begin
        request_o <= burst != 0 && burst <= room_q;
        burst_q <= burst;
      end
    end
  end

  logic [BITS-1:0] assembled_q;
  logic [2:0] beats_q;
  logic whole_q, error_q, unused_full, unused_empty;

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

  weft_fifo #(.WIDTH(BITS + 1), .DEPTH(weft_pkg::FETCH_DEPTH)) fifo (
      .clk_i, .clear_i, .push_i(whole_q), .data_i({error_q, assembled_q}), .full_o(unused_full),
      .valid_o, .head_o({error_o, instr_o}), .pop_i, .empty_o(unused_empty)
  );
endmodule
