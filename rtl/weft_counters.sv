// The 48-bit performance counters. `word_o` is the register that was addressed a cycle before, or 0 if none of these.
module weft_counters (
    input logic clk_i,
    input logic zero_i,
    input logic busy_i,

    input logic [10:0] macs_i,
    input logic [ 7:0] bytes_loaded_i,
    input logic [ 7:0] bytes_stored_i,
    input logic [ 8:0] states_i,

    input  logic        read_i,
    input  logic [11:2] address_i,
    output logic [31:0] word_o
);
  localparam integer STATES = weft_pkg::STATE_COUNT;

  logic [47:0] cycles_q, macs_q, bytes_loaded_q, bytes_stored_q;
  (* mem2reg *) logic [47:0] state_cycles[0:weft_pkg::QUEUE_COUNT*STATES-1];

  function automatic [31:0] half(input [47:0] counter);
    half = address_i[2] ? 32'(counter[47:32]) : counter[31:0];
  endfunction

  wire [11:0] counter_address = {address_i[11:3], 3'b000};

  // `state_cycles` is private to this block and is read before it is written, so blocking writes cannot race.
  /* verilator lint_off BLKSEQ */
  task automatic count_state(input int unsigned queue, input [2:0] state);
    for (int unsigned s = 0; s < STATES; s = s + 1) begin
      if (state == 3'(s)) state_cycles[STATES*queue+s] = state_cycles[STATES*queue+s] + 48'd1;
    end
  endtask

  always @(posedge clk_i) begin
    if (read_i) begin
      word_o <= '0;
      if (counter_address == weft_pkg::REG_CYCLES) word_o <= half(cycles_q);
      if (counter_address == weft_pkg::REG_MACS) word_o <= half(macs_q);
      if (counter_address == weft_pkg::REG_BYTES_LOADED) word_o <= half(bytes_loaded_q);
      if (counter_address == weft_pkg::REG_BYTES_STORED) word_o <= half(bytes_stored_q);
      for (int unsigned i = 0; i < weft_pkg::QUEUE_COUNT * STATES; i = i + 1) begin
        if (counter_address == weft_pkg::REG_STATE_CYCLES + 12'(8 * i)) word_o <= half(state_cycles[i]);
      end
    end

    if (zero_i) begin
      cycles_q <= '0;
      macs_q <= '0;
      bytes_loaded_q <= '0;
      bytes_stored_q <= '0;
      for (int unsigned i = 0; i < weft_pkg::QUEUE_COUNT * STATES; i = i + 1) state_cycles[i] = '0;
    end else if (busy_i) begin
      cycles_q <= cycles_q + 48'd1;
      macs_q <= macs_q + 48'(macs_i);
      bytes_loaded_q <= bytes_loaded_q + 48'(bytes_loaded_i);
      bytes_stored_q <= bytes_stored_q + 48'(bytes_stored_i);
      for (int unsigned q = 0; q < weft_pkg::QUEUE_COUNT; q = q + 1) begin
        count_state(q, states_i[3*q+:3]);
      end
    end
  end
  /* verilator lint_on BLKSEQ */
endmodule
