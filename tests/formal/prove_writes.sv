// The write port, for any chunks and any slave: address and data hold until they are taken, no burst crosses 4 KiB,
// and at most 16 are in flight.
module prove_writes #(
    parameter integer BUS_BYTES = 16
) (
    input logic                   clk_i,
    input logic                   clear_i,
    input logic                   halt_i,
    input logic                   valid_i,
    input logic [           31:0] address_i,
    input logic [            7:0] bytes_i,
    input logic [            7:0] data_i,
    input logic                   last_i,
    input logic                   awready_i,
    input logic                   wready_i,
    input logic                   bvalid_i
);
  localparam integer BEAT_BITS = 32 - $clog2(BUS_BYTES);
  localparam integer ENTRY = BEAT_BITS + 5;

  logic awvalid, wvalid, wlast;
  logic [31:0] awaddr;
  logic [7:0] awlen;
  logic [8*BUS_BYTES-1:0] wdata;
  logic [BUS_BYTES-1:0] wstrb;

  weft_write_port #(.BUS_BYTES(BUS_BYTES)) dut (
      .clk_i, .clear_i, .halt_i, .valid_i, .address_i, .bytes_i, .data_i({BUS_BYTES{data_i}}), .last_i,
      .awaddr_o(awaddr), .awlen_o(awlen), .awvalid_o(awvalid), .awready_i, .wdata_o(wdata), .wstrb_o(wstrb),
      .wlast_o(wlast), .wvalid_o(wvalid), .wready_i, .berror_i(1'b0), .bvalid_i
  );

  wire beat_valid;  // probe dut.beat_valid
  wire closes;  // probe dut.closes
  wire [BEAT_BITS-1:0] beat;  // probe dut.beat
  wire held;  // probe dut.combiner.held_q
  wire [BEAT_BITS-1:0] held_beat;  // probe dut.combiner.held_beat_q
  wire [3:0] length;  // probe dut.length_q
  wire address_valid;  // probe dut.address_valid_q
  wire [4:0] launched;  // probe dut.launched.count_q
  wire [4:0] unsent;  // probe dut.unsent_q
  wire answerable;  // probe dut.oldest_valid
  wire closed_valid;  // probe dut.closed.valid_o
  wire [ENTRY-1:0] closed_head;  // probe dut.closed.head_o
  wire [4:0] closed_count;  // probe dut.closed.count_q
  wire [3:0] closed_read;  // probe dut.closed.read_q
  wire [3:0] closed_write;  // probe dut.closed.write_q
  wire [16*ENTRY-1:0] closed_words;  // probe dut.closed.flops.words[16]

  // A closed burst stays inside one aligned block of 16 beats.
  function automatic fits(input [ENTRY-1:0] entry);
    fits = 5'(entry[3:0]) + 5'(entry[BEAT_BITS+:4]) <= 15;
  endfunction

  logic begun_q = 1'b0, address_waits_q, data_waits_q;
  logic [39:0] address_q;
  logic [9*BUS_BYTES:0] data_q;
  logic [5:0] addressed_q;

  always_ff @(posedge clk_i) begin
    begun_q <= 1'b1;
    address_waits_q <= awvalid && !awready_i;
    data_waits_q <= wvalid && !wready_i;
    address_q <= {awlen, awaddr};
    data_q <= {wlast, wstrb, wdata};
    addressed_q <= clear_i ? '0 : addressed_q + (awvalid && awready_i) - bvalid_i;
  end

  wire [4:0] stored = closed_count - closed_valid;
  for (genvar i = 0; i < 16; i = i + 1) begin : entries
    always_comb if (begun_q && 4'(i - closed_read) < stored) assert (fits(closed_words[ENTRY*i+:ENTRY]));
  end

  always_comb begin
    assume (begun_q || clear_i);
    assume (bytes_i >= 1 && bytes_i <= BUS_BYTES);
    if (begun_q) begin
      assume (!bvalid_i || (addressed_q != 0 && launched > unsent));
      assume (!bvalid_i || answerable);  // prove_fifo: two cycles after the launch, which no response beats

      // The open burst is contiguous with the next beat that the combiner will give.
      assert (!beat_valid || (length <= beat[3:0] && (closes || (held && held_beat == beat + 1'b1 && !(&beat[3:0])))));
      assert (beat_valid || length == 0 || (held && length <= held_beat[3:0]));
      assert (closed_count <= 16 && closed_count >= closed_valid && closed_write == 4'(closed_read + stored));
      assert (!closed_valid || fits(closed_head));

      assert (7'(addressed_q) + address_valid == launched && launched <= weft_pkg::BURSTS_IN_FLIGHT);
      assert (unsent <= launched);
      assert (!address_valid || (awaddr % BUS_BYTES == 0 && awaddr[11:0] + (awlen + 1) * BUS_BYTES <= 4096));
      assert (!address_waits_q || clear_i || (awvalid && address_q == {awlen, awaddr}));
      assert (!data_waits_q || clear_i || (wvalid && data_q == {wlast, wstrb, wdata}));
      cover (address_waits_q && awvalid && awlen == 1 && awaddr[11:0] + 2 * BUS_BYTES == 4096);
      cover (bvalid_i);
    end
  end
endmodule
