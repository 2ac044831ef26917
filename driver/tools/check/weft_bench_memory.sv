// External memory for the exported bench: an AXI4 slave for full-width INCR bursts, answered in order.
// An access outside it gets an error response. With a `stall_seed_i` other than 0, every channel stalls at random.
module weft_bench_memory #(
    parameter integer BUS_BYTES = 16,
    parameter integer WORDS = 1
) (
    input logic        clk_i,
    input logic        rst_ni,
    input logic [31:0] latency_i,
    input logic [31:0] stall_seed_i,

    input  logic [           31:0] araddr_i,
    input  logic [            7:0] arlen_i,
    input  logic                   arvalid_i,
    output logic                   arready_o,
    output logic [8*BUS_BYTES-1:0] rdata_o,
    output logic [            1:0] rresp_o,
    output logic                   rlast_o,
    output logic                   rvalid_o,
    input  logic                   rready_i,
    input  logic [           31:0] awaddr_i,
    input  logic                   awvalid_i,
    output logic                   awready_o,
    input  logic [8*BUS_BYTES-1:0] wdata_i,
    input  logic [  BUS_BYTES-1:0] wstrb_i,
    input  logic                   wlast_i,
    input  logic                   wvalid_i,
    output logic                   wready_o,
    output logic [            1:0] bresp_o,
    output logic                   bvalid_o,
    input  logic                   bready_i
);
  localparam integer BURSTS = 16;
  localparam logic [1:0] OKAY = 2'b00, DECODE_ERROR = 2'b11;

  logic [8*BUS_BYTES-1:0] words[0:WORDS-1];
  logic [31:0] now, noise;

  function automatic logic [31:0] xorshift(input logic [31:0] x);
    xorshift = x ^ (x << 13);
    xorshift = xorshift ^ (xorshift >> 17);
    xorshift = xorshift ^ (xorshift << 5);
  endfunction

  always @(posedge clk_i) begin
    now   <= rst_ni ? now + 1 : 0;
    noise <= rst_ni ? xorshift(noise) : stall_seed_i * 32'h9e3779b9;
  end
  wire [4:0] stalls = noise[4:0] & noise[12:8];

  // Reads. The counters number the bursts, and index the rings modulo their size.

  logic [31:0] read_word[0:BURSTS-1], read_due[0:BURSTS-1];
  logic [7:0] read_length[0:BURSTS-1];
  logic [31:0] reads_taken, reads_sent, read_beat;

  wire [31:0] read_at = read_word[reads_sent%BURSTS] + read_beat;
  wire read_ends = read_beat == 32'(read_length[reads_sent%BURSTS]);
  assign arready_o = reads_taken - reads_sent < BURSTS && !stalls[0];

  always @(posedge clk_i) begin
    if (arvalid_i && arready_o) begin
      read_word[reads_taken%BURSTS] <= araddr_i / BUS_BYTES;
      read_length[reads_taken%BURSTS] <= arlen_i;
      read_due[reads_taken%BURSTS] <= now + latency_i;
      reads_taken <= reads_taken + 1;
    end
    if (!rvalid_o || rready_i) begin
      rvalid_o <= 1'b0;
      if (reads_sent != reads_taken && now + 1 >= read_due[reads_sent%BURSTS] && !stalls[1]) begin
        rvalid_o <= 1'b1;
        rdata_o <= read_at < WORDS ? words[read_at] : '0;
        rresp_o <= read_at < WORDS ? OKAY : DECODE_ERROR;
        rlast_o <= read_ends;
        read_beat <= read_ends ? 0 : read_beat + 1;
        reads_sent <= reads_sent + 32'(read_ends);
      end
    end
    if (!rst_ni) {rvalid_o, reads_taken, reads_sent, read_beat} <= '0;
  end

  // Writes

  logic [31:0] write_word[0:BURSTS-1], write_due[0:BURSTS-1];
  logic [1:0] write_response[0:BURSTS-1];
  logic [31:0] writes_taken, writes_filled, writes_answered, write_beat;

  wire [31:0] write_at = write_word[writes_filled%BURSTS] + write_beat;
  wire [8*BUS_BYTES-1:0] mask;
  for (genvar i = 0; i < BUS_BYTES; i = i + 1) begin : strobes
    assign mask[8*i+:8] = {8{wstrb_i[i]}};
  end
  assign awready_o = writes_taken - writes_answered < BURSTS && !stalls[2];
  assign wready_o  = writes_filled != writes_taken && !stalls[3];

  always @(posedge clk_i) begin
    if (awvalid_i && awready_o) begin
      write_word[writes_taken%BURSTS] <= awaddr_i / BUS_BYTES;
      writes_taken <= writes_taken + 1;
    end
    if (wvalid_i && wready_o) begin
      if (write_at < WORDS) words[write_at] <= (words[write_at] & ~mask) | (wdata_i & mask);
      write_response[writes_filled%BURSTS] <= write_at < WORDS ? OKAY : DECODE_ERROR;
      write_due[writes_filled%BURSTS] <= now + latency_i;
      write_beat <= wlast_i ? 0 : write_beat + 1;
      writes_filled <= writes_filled + 32'(wlast_i);
    end
    if (!bvalid_o || bready_i) begin
      bvalid_o <= 1'b0;
      if (writes_answered != writes_filled && now + 1 >= write_due[writes_answered%BURSTS] && !stalls[4]) begin
        bvalid_o <= 1'b1;
        bresp_o <= write_response[writes_answered%BURSTS];
        writes_answered <= writes_answered + 1;
      end
    end
    if (!rst_ni) {bvalid_o, writes_taken, writes_filled, writes_answered, write_beat} <= '0;
  end
endmodule
