// The accumulator banks. Sums are read, added and written back over three cycles. The compute unit never returns to a
// row sooner than that, so nothing needs forwarding. It cannot stall either, so a drain gives way in the same bank.
module weft_accumulators #(
    parameter integer N    = 16,
    parameter integer ROWS = 1024
) (
    input logic clk_i,
    input logic clear_i,

    input  logic                    valid_i,
    input  logic [$clog2(ROWS)-1:0] row_i,
    input  logic                    accumulate_i,
    input  logic                    last_i,
    input  logic [        32*N-1:0] sums_i,
    output logic                    retire_o,      // in the cycle of the last write

    input  logic                    read_i,       // only without a conflict
    input  logic [$clog2(ROWS)-1:0] read_row_i,
    output logic                    conflict_o,
    output logic [        32*N-1:0] read_sums_o   // two cycles after the read
);
  localparam integer BANKS = weft_pkg::ACC_BANKS;
  localparam integer BANK_BITS = $clog2(BANKS);
  localparam integer ROW_BITS = $clog2(ROWS) - BANK_BITS;

  logic add_valid_q, add_accumulate_q, add_last_q, write_valid_q, drain_valid_q;
  logic [BANK_BITS-1:0] add_bank_q, write_bank_q, drain_bank_q;
  logic [ROW_BITS-1:0] add_row_q, write_row_q;
  logic [32*N-1:0] add_sums_q, write_sums_q;
  (* mem2reg *) logic [32*N-1:0] bank_sums[0:BANKS-1];

  wire reads = valid_i && accumulate_i;
  wire [BANK_BITS-1:0] bank = row_i[ROW_BITS+:BANK_BITS], drain_bank = read_row_i[ROW_BITS+:BANK_BITS];
  assign conflict_o = reads && bank == drain_bank;

  for (genvar b = 0; b < BANKS; b = b + 1) begin : banks
    wire for_compute = reads && bank == BANK_BITS'(b);
    weft_sram #(.WIDTH(32 * N), .WORDS(ROWS / BANKS)) sram (
        .clk_i, .write_i(write_valid_q && write_bank_q == BANK_BITS'(b)), .write_address_i(write_row_q),
        .write_lanes_i(1'b1), .write_data_i(write_sums_q),
        .read_i(for_compute || (read_i && drain_bank == BANK_BITS'(b))),
        .read_address_i(for_compute ? row_i[ROW_BITS-1:0] : read_row_i[ROW_BITS-1:0]), .read_data_o(bank_sums[b])
    );
  end

  function automatic [32*N-1:0] added(input [32*N-1:0] left, input [32*N-1:0] right);
    for (int unsigned c = 0; c < N; c = c + 1) added[32*c+:32] = left[32*c+:32] + right[32*c+:32];
  endfunction

  always_ff @(posedge clk_i) begin
    add_valid_q <= valid_i && !clear_i;
    if (valid_i) begin
      {add_bank_q, add_row_q} <= row_i;
      add_accumulate_q <= accumulate_i;
      add_last_q <= last_i;
      add_sums_q <= sums_i;
    end

    write_valid_q <= add_valid_q;
    retire_o <= add_valid_q && add_last_q && !clear_i;
    if (add_valid_q) begin
      write_bank_q <= add_bank_q;
      write_row_q  <= add_row_q;
      write_sums_q <= add_accumulate_q ? added(add_sums_q, bank_sums[add_bank_q]) : add_sums_q;
    end

    drain_valid_q <= read_i;
    drain_bank_q  <= drain_bank;
    if (drain_valid_q) read_sums_o <= bank_sums[drain_bank_q];
  end

  `WEFT_ASSERT(no_read_before_write, !reads || !((add_valid_q && row_i == {add_bank_q, add_row_q}) ||
                                                 (write_valid_q && row_i == {write_bank_q, write_row_q})))
endmodule
