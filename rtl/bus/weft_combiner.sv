// Packs chunks at any byte into bus beats, and says which beat ends a burst.
//
// It holds one beat back, so that chunks which follow each other in memory share beats, and so that it knows whether
// the next beat continues the burst. It takes a chunk a cycle, or two cycles for one that jumps and also straddles.
`default_nettype none

module weft_combiner #(
    parameter integer BUS_BYTES    = 16,
    parameter integer ADDRESS_BITS = 32
) (
    input  wire  clk_i,
    input  wire  clear_i,
    output logic empty_o,

    input  wire                    valid_i,
    output logic                   ready_o,
    input  wire  [ADDRESS_BITS-1:0] address_i,
    input  wire  [            7:0] bytes_i,
    input  wire  [8*BUS_BYTES-1:0] data_i,
    input  wire                    last_i,     // of its instruction

    output logic                                    valid_o,
    input  wire                                     ready_i,
    output logic [ADDRESS_BITS-1:$clog2(BUS_BYTES)] beat_o,
    output logic [                 8*BUS_BYTES-1:0] data_o,
    output logic [                   BUS_BYTES-1:0] strobes_o,
    output logic                                    closes_o,
    output logic                                    last_o
);
  localparam integer WIDTH = 8 * BUS_BYTES;
  localparam integer BYTE_BITS = $clog2(BUS_BYTES);
  localparam integer BEAT_BITS = ADDRESS_BITS - BYTE_BITS;
  localparam integer BURST_BITS = $clog2(weft_pkg::BURST_BEATS);

  function automatic [WIDTH-1:0] rotated(input [2*WIDTH-1:0] twice, input [BYTE_BITS-1:0] bytes);
    rotated = twice[WIDTH-8*32'(bytes)+:WIDTH];
  endfunction

  function automatic [WIDTH-1:0] overlaid(input [WIDTH-1:0] below, input [WIDTH-1:0] above,
                                          input [BUS_BYTES-1:0] lanes);
    logic [WIDTH-1:0] mask;
    for (int unsigned i = 0; i < BUS_BYTES; i = i + 4) begin
      mask[8*i+:32] = {{8{lanes[i+3]}}, {8{lanes[i+2]}}, {8{lanes[i+1]}}, {8{lanes[i]}}};
    end
    overlaid = (above & mask) | (below & ~mask);
  endfunction

  // The chunk, turned to its byte lanes: `low` in its first beat and `high` in the next.
  logic chunk_q, chunk_last_q;
  logic [BEAT_BITS-1:0] chunk_beat_q;
  logic [WIDTH-1:0] chunk_data_q;
  logic [BUS_BYTES-1:0] low_q, high_q;

  logic held_q, held_last_q;
  logic [BEAT_BITS-1:0] held_beat_q;
  logic [WIDTH-1:0] held_data_q;
  logic [BUS_BYTES-1:0] held_strobes_q;

  wire moves = !valid_o || ready_i;
  wire straddles = high_q != 0;
  wire evicts = held_q && (held_last_q || (chunk_q && chunk_beat_q != held_beat_q));
  wire consumes = moves && chunk_q && !(evicts && straddles);

  assign ready_o = !chunk_q || consumes;
  assign empty_o = !chunk_q && !held_q && !valid_o;

  always_ff @(posedge clk_i) begin
    chunk_q <= !clear_i && (valid_i || !ready_o);
    if (valid_i && ready_o) begin
      chunk_beat_q <= address_i[ADDRESS_BITS-1:BYTE_BITS];
      chunk_data_q <= rotated({data_i, data_i}, address_i[BYTE_BITS-1:0]);
      {high_q, low_q} <= (2 * BUS_BYTES)'({~({BUS_BYTES{1'b1}} << bytes_i)}) << address_i[BYTE_BITS-1:0];
      chunk_last_q <= last_i;
    end

    if (clear_i) begin
      held_q  <= 1'b0;
      valid_o <= 1'b0;
    end else if (moves) begin
      valid_o <= evicts || (chunk_q && straddles);
      if (evicts) begin
        {beat_o, data_o, strobes_o, last_o} <= {held_beat_q, held_data_q, held_strobes_q, held_last_q};
        closes_o <= held_last_q || &held_beat_q[BURST_BITS-1:0] || chunk_beat_q != held_beat_q + BEAT_BITS'(1);
        held_q <= chunk_q;
        held_beat_q <= chunk_beat_q;
        held_data_q <= overlaid('0, chunk_data_q, low_q);
        held_strobes_q <= low_q;
        held_last_q <= chunk_last_q && !straddles;
      end else if (chunk_q) begin
        held_q <= 1'b1;
        held_last_q <= chunk_last_q;
        if (straddles) begin
          beat_o <= chunk_beat_q;
          data_o <= overlaid(held_q ? held_data_q : '0, chunk_data_q, low_q);
          strobes_o <= (held_q ? held_strobes_q : '0) | low_q;
          last_o <= 1'b0;
          closes_o <= &chunk_beat_q[BURST_BITS-1:0];
          held_beat_q <= chunk_beat_q + BEAT_BITS'(1);
          held_data_q <= overlaid('0, chunk_data_q, high_q);
          held_strobes_q <= high_q;
        end else begin
          held_beat_q <= chunk_beat_q;
          held_data_q <= overlaid(held_q ? held_data_q : '0, chunk_data_q, low_q);
          held_strobes_q <= (held_q ? held_strobes_q : '0) | low_q;
        end
      end
    end
  end

  `WEFT_ASSERT(no_empty_beat, !valid_o || strobes_o != 0)
endmodule

`default_nettype wire
