// Each counter adds what it should in all 48 bits, which no simulation is long enough to show, and reads back.
module prove_counters (
    input logic                                                  clk_i,
    input logic                                                  zero_i,
    input logic                                                  busy_i,
    input logic [                                          10:0] matrix_macs_i,
    input logic [                                          10:0] depthwise_macs_i,
    input logic                                                  loads_i,
    input logic [                                           7:0] bytes_loaded_i,
    input logic [                                           7:0] bytes_stored_i,
    input logic [weft_pkg::STATE_BITS*weft_pkg::QUEUE_COUNT-1:0] states_i,
    input logic                                                  read_i,
    input logic [                                          11:2] address_i
);
  localparam integer STATES = weft_pkg::STATE_COUNT, STATE_BITS = weft_pkg::STATE_BITS, QUEUES = weft_pkg::QUEUE_COUNT;
  localparam integer COUNTERS = 4 + QUEUES * STATES;

  logic [31:0] word;
  weft_counters dut (
      .clk_i, .zero_i, .busy_i, .matrix_macs_i, .depthwise_macs_i, .loads_i, .bytes_loaded_i, .bytes_stored_i, .states_i,
      .read_i, .address_i, .word_o(word)
  );

  wire [48*4-1:0] totals;  // probe dut.cycles_q dut.macs_q dut.bytes_loaded_q dut.bytes_stored_q
  wire [48*STATES-1:0] load;  // probe dut.queues[0].state_cycles[10]
  wire [48*STATES-1:0] compute;  // probe dut.queues[1].state_cycles[10]
  wire [48*STATES-1:0] drain;  // probe dut.queues[2].state_cycles[10]
  wire [48*STATES-1:0] depthwise;  // probe dut.queues[3].state_cycles[10]
  wire [48*STATES-1:0] vector;  // probe dut.queues[4].state_cycles[10]
  wire [QUEUES*STATES-1:0] entered;  // probe dut.queues[0].entered_q dut.queues[1].entered_q dut.queues[2].entered_q dut.queues[3].entered_q dut.queues[4].entered_q
  wire [48*COUNTERS-1:0] counters = {vector, depthwise, drain, compute, load, totals};
  wire [COUNTERS-1:0] counts = {entered, 4'hf};
  wire [12*4-1:0] amounts = {12'(bytes_stored_i), loads_i ? 12'(bytes_loaded_i) : 12'd0, 12'(matrix_macs_i) + depthwise_macs_i, 12'd1};

  logic begun_q = 1'b0;
  always_ff @(posedge clk_i) begun_q <= 1'b1;
  always_comb assume (begun_q || zero_i);

  for (genvar q = 0; q < QUEUES; q = q + 1) begin : queues
    always_comb assume (states_i[STATE_BITS*q+:STATE_BITS] < STATES);
  end

  for (genvar i = 0; i < COUNTERS; i = i + 1) begin : each
    localparam integer QUEUE = i < 4 ? 0 : (i - 4) / STATES, STATE = i < 4 ? 0 : (i - 4) % STATES;
    localparam [11:0] ADDRESS = i < 4 ? 12'h100 + 8 * i : 12'h200 + 12'h100 * QUEUE + 8 * STATE;
    wire [47:0] counter = counts[i] ? counters[48*i+:48] : 48'd0;
    wire [11:0] amount = i < 4 ? amounts[12*(i%4)+:12] : 12'(states_i[STATE_BITS*QUEUE+:STATE_BITS] == STATE);

    logic [47:0] expected_q;
    logic [31:0] word_q;
    logic addressed_q = 1'b0;
    always_ff @(posedge clk_i) begin
      expected_q <= zero_i ? 48'd0 : busy_i ? counter + 48'(amount) : counter;
      addressed_q <= begun_q && read_i && address_i[11:3] == ADDRESS[11:3];
      word_q <= address_i[2] ? 32'(counter[47:32]) : counter[31:0];
    end

    always_comb begin
      if (begun_q) assert (counter == expected_q && (!addressed_q || word == word_q));
    end
  end

  always_comb cover (each[COUNTERS-1].addressed_q && word == 2);
endmodule
