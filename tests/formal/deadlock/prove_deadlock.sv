// Every program ends if the bus answers. The subject is the whole core with its clock gates, for any instructions, any
// writes to the registers, and any AXI slave.
//
// `rank` is a number made of the core's own counters and valid bits, upstream ones in the higher places. In each cycle of a
// run it falls, or it stays and the core waits for the bus. A number cannot fall for ever, so the run ends.
//
// The included files give each unit's part of the rank, and the invariants that make this inductive. They name the core's
// signals by their paths, which core.svh declares.
`define HOLDS(condition) always_comb if (active) assert (condition);
`define UNTIL_A_FAULT(condition) always_comb if (active && healthy) assert (condition);
`define GIVEN(condition) always_comb if (active) assume (condition);
`define SOUND(fifo, depth) `HOLDS(fifo.count_q <= depth && fifo.count_q >= fifo.valid_o)
`define FIFO_RANK(fifo) 6'(fifo.count_q) - 6'(fifo.valid_o), fifo.valid_o
`define WATCH(fifo) \
  .clk_i(fifo.clk_i), .clear_i(clear), .active_i(active), .push_i(fifo.push_i), .pop_i(fifo.pop_i), \
  .valid_i(fifo.valid_o), .count_i(6'(fifo.count_q))

module prove_deadlock (
    input logic clk_i,
    input logic cut_i   // see queues.svh
);
  `include "core.svh"
  weft_core core (.clk_i);  // every other input is free

  logic begun_q = 1'b0;
  wire clear = core.clear;
  wire active = begun_q && core.busy;
  wire healthy = !core.halt && !core.control.any_fault;

  always_ff @(posedge clk_i) begun_q <= 1'b1;
  always_comb assume (clk_i && (begun_q || !core.rst_ni));
  always_comb if (begun_q) assert (core.busy || core.halt);

  function automatic [5:0] ones(input [23:0] bits);
    ones = '0;
    for (int i = 0; i < 24; i = i + 1) ones = ones + 6'(bits[i]);
  endfunction

  // The valid bits of a pipeline, given from the last stage down. Their rank falls as they move on.
  function automatic [23:0] stages(input [23:0] bits);
    for (int i = 0; i < 24; i = i + 1) stages[23-i] = bits[i];
  endfunction

  `include "reads.svh"
  `include "queues.svh"
  `include "windows.svh"
  `include "vector.svh"
  `include "drain.svh"
  `include "writes.svh"

  // These bits are set for one cycle, in which nothing else need move.
  wire ending_pauses = core.halt && core.control.bus_idle_i && core.control.writing_i;
  wire [4:0] pauses = {!core.fetch.request_o, core.dispatch.queue_q == 0, vector_pauses, drain_pauses, ending_pauses};

  localparam integer RANK_BITS = 1024;
  `define RANK \
    {core.busy, !core.halt, healthy, `FETCH_RANK, waiting_ranks, `LOAD_RANK, `WINDOWS_RANK, `VECTOR_RANK, `DRAIN_RANK, \
     `WRITES_RANK, started_ranks, pauses}
  wire [RANK_BITS-1:0] rank = `RANK;

  logic [RANK_BITS-1:0] rank_q;
  logic was_active_q = 1'b0, may_stay_q;

  always_ff @(posedge clk_i) begin
    was_active_q <= active;
    rank_q <= rank;
    may_stay_q <= waits_to_read || waits_to_write || (healthy && !cut_is_at_the_oldest);
  end

  always_comb begin
    if (was_active_q) assert (rank <= rank_q);
    if (was_active_q) assert (rank != rank_q || may_stay_q);
    cover (active && healthy && cut_is_at_the_oldest && core.fetch_beat);
  end
endmodule
