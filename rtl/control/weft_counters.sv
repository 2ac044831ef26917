// The 48-bit performance counters. `word_o` is the register that was addressed a cycle before, or 0 if none of these.
`default_nettype none

module weft_counters (
    input wire clk_i,
    input wire zero_i,
    input wire busy_i,

    input wire [                                          10:0] matrix_macs_i,
    input wire [                                          10:0] depthwise_macs_i,
    input wire                                                  loads_i,
    input wire [                                           7:0] bytes_loaded_i,
    input wire [                                           7:0] bytes_stored_i,
    input wire [weft_pkg::STATE_BITS*weft_pkg::QUEUE_COUNT-1:0] states_i,

    input  wire         read_i,
    input  wire  [11:2] address_i,
    output logic [31:0] word_o
);
  localparam integer QUEUES = weft_pkg::QUEUE_COUNT;
  localparam integer STATES = weft_pkg::STATE_COUNT;
  localparam integer STATE_BITS = weft_pkg::STATE_BITS;
  localparam integer INDEX_BITS = $clog2(STATES);

  logic [47:0] cycles_q, macs_q, bytes_loaded_q, bytes_stored_q;

  // The depthwise unit's count comes late in the cycle, so it meets only a short adder.
  wire [12:0] low_macs = 13'(macs_q[11:0]) + 13'(matrix_macs_i) + 13'(depthwise_macs_i);

  always_ff @(posedge clk_i) begin
    if (zero_i) begin
      cycles_q <= '0;
      macs_q <= '0;
      bytes_loaded_q <= '0;
      bytes_stored_q <= '0;
    end else if (busy_i) begin
      cycles_q <= cycles_q + 48'd1;
      macs_q[11:0] <= low_macs[11:0];
      if (low_macs[12]) macs_q[47:12] <= macs_q[47:12] + 36'd1;
      if (loads_i) bytes_loaded_q <= bytes_loaded_q + 48'(bytes_loaded_i);
      bytes_stored_q <= bytes_stored_q + 48'(bytes_stored_i);
    end
  end

  // A queue is in one state at a time, so its counters share an adder. One that has not been entered counts as 0, which
  // spares each its own reset.

  wire [11:0] counter_address = {address_i[11:3], 3'b000};
  wire [8:0] slot = 9'((counter_address - weft_pkg::REG_STATE_CYCLES) >> 3);
  wire [8:0] read_state = slot % 9'(weft_pkg::STATE_LIMIT), read_queue = slot / 9'(weft_pkg::STATE_LIMIT);
  wire [47:0] read_cycles[0:QUEUES-1];

  for (genvar q = 0; q < QUEUES; q = q + 1) begin : queues
    (* mem2reg *) logic [47:0] state_cycles[0:STATES-1];
    logic [STATES-1:0] entered_q;
    wire [STATE_BITS-1:0] state = states_i[STATE_BITS*q+:STATE_BITS];
    wire [INDEX_BITS-1:0] counted = INDEX_BITS'(state), read = INDEX_BITS'(read_state);

    always_ff @(posedge clk_i) begin
      if (busy_i) state_cycles[counted] <= (entered_q[counted] ? state_cycles[counted] : 48'd0) + 48'd1;
      if (zero_i) entered_q <= '0;
      else if (busy_i) entered_q <= entered_q | STATES'(1) << state;
    end

    assign read_cycles[q] = read_i && entered_q[read] ? state_cycles[read] : '0;
  end

  function automatic [31:0] half(input [47:0] counter);
    half = address_i[2] ? 32'(counter[47:32]) : counter[31:0];
  endfunction

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      word_o <= '0;
      if (counter_address == weft_pkg::REG_CYCLES) word_o <= half(cycles_q);
      if (counter_address == weft_pkg::REG_MACS) word_o <= half(macs_q);
      if (counter_address == weft_pkg::REG_BYTES_LOADED) word_o <= half(bytes_loaded_q);
      if (counter_address == weft_pkg::REG_BYTES_STORED) word_o <= half(bytes_stored_q);
      if (read_queue < 9'(QUEUES) && read_state < 9'(STATES)) word_o <= half(read_cycles[$clog2(QUEUES)'(read_queue)]);
    end
  end
endmodule

`default_nettype wire
