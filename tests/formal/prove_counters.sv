// Each counter adds what it should in all 48 bits, which no simulation is long enough to show, and reads back.
module prove_counters (
    input logic        clk_i,
    input logic        zero_i,
    input logic        busy_i,
    input logic [10:0] macs_i,
    input logic [ 7:0] bytes_loaded_i,
    input logic [ 7:0] bytes_stored_i,
    input logic [ 8:0] states_i,
    input logic        read_i,
    input logic [11:2] address_i
);
  localparam integer COUNTERS = 28;

  logic [31:0] word;
  weft_counters dut (
      .clk_i, .zero_i, .busy_i, .macs_i, .bytes_loaded_i, .bytes_stored_i, .states_i, .read_i, .address_i, .word_o(word)
  );

  wire [48*4-1:0] totals;  // probe dut.cycles_q dut.macs_q dut.bytes_loaded_q dut.bytes_stored_q
  wire [48*24-1:0] state_cycles;  // probe dut.state_cycles[24]
  wire [48*COUNTERS-1:0] counters = {state_cycles, totals};
  wire [11*4-1:0] amounts = {11'(bytes_stored_i), 11'(bytes_loaded_i), macs_i, 11'd1};

  logic begun_q = 1'b0;
  always_ff @(posedge clk_i) begun_q <= 1'b1;
  always_comb assume (begun_q || zero_i);

  for (genvar i = 0; i < COUNTERS; i = i + 1) begin : each
    localparam integer STATE = i < 4 ? 0 : i - 4;
    localparam [11:0] ADDRESS = i < 4 ? 12'h100 + 8 * i : 12'h200 + 8 * STATE;
    wire [47:0] counter = counters[48*i+:48];
    wire [10:0] amount = i < 4 ? amounts[11*(i%4)+:11] : 11'(states_i[3*(STATE/8)+:3] == STATE % 8);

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
