// Sends a start bit, eight data bits from the lowest, and a stop bit. A byte that comes while it is busy is dropped.
module soc_uart #(
    parameter integer BIT_CYCLES = 4
) (
    input wire clk_i,
    input wire rst_ni,

    input  wire       send_i,
    input  wire [7:0] data_i,
    output wire       busy_o,
    output wire       tx_o
);
  localparam integer WAIT_BITS = $clog2(BIT_CYCLES + 1);

  logic [8:0] frame_q;
  logic [3:0] bits_left_q;
  logic [WAIT_BITS-1:0] wait_q;

  assign busy_o = bits_left_q != 0;
  assign tx_o   = frame_q[0];

  always_ff @(posedge clk_i) begin
    wait_q <= busy_o && wait_q != 0 ? wait_q - 1'b1 : WAIT_BITS'(BIT_CYCLES - 1);
    if (!rst_ni) begin
      frame_q <= '1;
      bits_left_q <= '0;
    end else if (send_i && !busy_o) begin
      frame_q <= {data_i, 1'b0};
      bits_left_q <= 4'd10;
    end else if (busy_o && wait_q == 0) begin
      frame_q <= {1'b1, frame_q[8:1]};
      bits_left_q <= bits_left_q - 4'd1;
    end
  end
endmodule
