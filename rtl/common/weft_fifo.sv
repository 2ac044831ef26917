// A FIFO whose store's read register is the head. An entry shows at the head two cycles after its push; after that one
// can be popped each cycle. The caller never pushes when it is full, nor pops when no head is valid.
`default_nettype none

module weft_fifo #(
    parameter integer WIDTH = 8,
    parameter integer DEPTH = 2   // a power of two
) (
    input wire clk_i,
    input wire clear_i,

    input  wire             push_i,
    input  wire [WIDTH-1:0] data_i,
    output wire             full_o,

    output logic             valid_o,
    output logic [WIDTH-1:0] head_o,
    input  wire              pop_i,
    output wire              empty_o   // nothing at the head, and nothing on its way there
);
  localparam integer BITS = $clog2(DEPTH);
  localparam integer SMALLEST_MACRO_BITS = 1024;

  logic [BITS-1:0] write_q, read_q;
  logic [BITS:0] count_q;
  wire advance = count_q != (BITS + 1)'(valid_o) && (!valid_o || pop_i);

  assign full_o  = count_q[BITS];
  assign empty_o = count_q == 0;

  if (WIDTH * DEPTH < SMALLEST_MACRO_BITS) begin : flops
    (* mem2reg *) logic [WIDTH-1:0] words[0:DEPTH-1];

    always_ff @(posedge clk_i) begin
      if (advance) head_o <= words[read_q];
      if (push_i) words[write_q] <= data_i;
    end
  end else begin : macro
    weft_sram #(.WIDTH(WIDTH), .WORDS(DEPTH)) sram (
        .clk_i, .write_i(push_i), .write_address_i(write_q), .write_lanes_i(1'b1), .write_data_i(data_i),
        .read_i(advance), .read_address_i(read_q), .read_data_o(head_o)
    );
  end

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      write_q <= '0;
      read_q  <= '0;
      count_q <= '0;
      valid_o <= 1'b0;
    end else if (push_i || !empty_o) begin
      write_q <= write_q + BITS'(push_i);
      read_q  <= read_q + BITS'(advance);
      count_q <= count_q + (BITS + 1)'(push_i) - (BITS + 1)'(pop_i);
      valid_o <= advance || (valid_o && !pop_i);
    end
  end

  `WEFT_ASSERT(no_push_when_full, !(push_i && full_o))
  `WEFT_ASSERT(no_pop_when_empty, !(pop_i && !valid_o))
endmodule

`default_nettype wire
