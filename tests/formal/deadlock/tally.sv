// Counts the entries of a FIFO that have each of some flags. It assumes only what follows from prove_fifo, that entries
// leave in the order in which they came: the head has a flag only if some entry has, and lacks it only if some entry does.
module tally #(
    parameter integer FLAGS = 1
) (
    input logic             clk_i,
    input logic             clear_i,
    input logic             active_i,
    input logic             open_i,   // new entries are counted; once it falls, only the older ones are
    input logic             push_i,
    input logic             pop_i,
    input logic             valid_i,
    input logic [      5:0] count_i,
    input logic [FLAGS-1:0] pushed_i,
    input logic [FLAGS-1:0] head_i,

    output logic [        5:0] entries_o,
    output logic [6*FLAGS-1:0] flagged_o
);
  wire enters = push_i && open_i, leaves = pop_i && entries_o != 0;

  always_ff @(posedge clk_i) entries_o <= clear_i ? '0 : entries_o + 6'(enters) - 6'(leaves);
  always_comb if (active_i) assert (open_i ? entries_o == count_i : entries_o <= count_i);

  for (genvar f = 0; f < FLAGS; f = f + 1) begin : flags
    logic [5:0] count_q;
    assign flagged_o[6*f+:6] = count_q;

    always_ff @(posedge clk_i) count_q <= clear_i ? '0 : count_q + 6'(enters && pushed_i[f]) - 6'(leaves && head_i[f]);
    always_comb begin
      if (active_i && valid_i && entries_o != 0) assume (count_q != (head_i[f] ? 6'd0 : entries_o));
      if (active_i) assert (count_q <= entries_o);
    end
  end
endmodule
