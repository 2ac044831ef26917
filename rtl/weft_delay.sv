// A shift register that moves while enabled.
module weft_delay #(
    parameter integer WIDTH  = 1,
    parameter integer CYCLES = 2   // at least 2
) (
    input  logic             clk_i,
    input  logic             enable_i,
    input  logic [WIDTH-1:0] data_i,
    output logic [WIDTH-1:0] data_o
);
  // Rounded up to a power of two, which spares a simulator its bounds checks.
  (* mem2reg *) logic [WIDTH-1:0] stages[0:(1<<$clog2(CYCLES))-1];

  // The stages are private to this block and move last first, so blocking writes cannot race.
  /* verilator lint_off BLKSEQ */
  task automatic shift;
    for (int unsigned i = CYCLES - 2; i > 0; i = i - 1) stages[i] = stages[i-1];
    stages[0] = data_i;
  endtask

  always @(posedge clk_i) begin
    if (enable_i) begin
      data_o <= stages[CYCLES-2];
      shift();
    end
  end
  /* verilator lint_on BLKSEQ */
endmodule
