// The vector unit. Eight rows take turns, and a result is back in the registers in eight cycles, so no step waits for
// another. With fewer lanes than sixteen, a row takes several passes in a row. A slot, which is one pass, goes through:
//
//   0 to 2  the sequencer     3  read the accumulators     4  read the registers     5 to 10  the lanes     11  write
//
// All stages stall together while an adder has the bank that is needed, or a drain has the tables. Only a store goes
// ahead when it can, so that one to the row being read lands first.
`default_nettype none

module weft_vector #(
    parameter integer N         = 16,
    parameter integer LANES     = 16,
    parameter integer BUS_BYTES = 16,
    parameter integer ACC_ROWS  = 1024
) (
    input wire clk_i,
    input wire clear_i,
    input wire test_enable_i,

    input  wire                            start_i,
    input  weft_vector_t                   instr_i,
    input  wire [weft_pkg::INDEX_BITS-1:0] index_i,
    output weft_status_t                   status_o,

    input wire                   body_write_i,
    input wire [           31:0] body_address_i,
    input wire [8*BUS_BYTES-1:0] body_data_i,

    // The banks that the adders read and write, and those that this unit wants to read, or may write in the next cycle
    input  wire [weft_pkg::ACC_BANKS-1:0] adding_i,
    input  wire [weft_pkg::ACC_BANKS-1:0] added_i,
    output wire [weft_pkg::ACC_BANKS-1:0] read_claim_o,
    output wire [weft_pkg::ACC_BANKS-1:0] write_claim_o,

    output wire                        read_o,
    output wire [$clog2(ACC_ROWS)-1:0] read_row_o,
    input  wire [            32*N-1:0] read_words_i,  // in the next cycle
    output wire                        write_o,
    output wire [$clog2(ACC_ROWS)-1:0] write_row_o,
    output wire [               N-1:0] write_lanes_o,
    output wire [            32*N-1:0] write_words_o,

    input  wire                tables_taken_i,
    output wire                look_up_o,
    output wire [ 9*LANES-1:0] indexes_o,
    input  wire [32*LANES-1:0] entries_i        // in the next cycle
);
  localparam integer PASSES = weft_pkg::VECTOR_WIDTH / LANES;
  localparam integer BANKS = weft_pkg::ACC_BANKS;
  localparam integer CODE = weft_pkg::FUNCTION_BITS;
  localparam integer ROW_BITS = $clog2(ACC_ROWS);
  localparam integer TURN_BITS = $clog2(weft_pkg::VECTOR_ROWS * PASSES);
  localparam integer ALL = 32 * LANES;
  localparam integer READ = weft_pkg::VECTOR_READ_STAGE, TABLE = weft_pkg::VECTOR_TABLE_STAGE;
  // No pass over a row may write a register before the last has read it, or a swap would see the new value.
  localparam integer LATE = PASSES < weft_pkg::VECTOR_ROWS ? 0 : PASSES - (weft_pkg::VECTOR_ROWS - 1);
  localparam integer WRITE = weft_pkg::VECTOR_WRITE_STAGE + LATE;

  logic busy_q, retire_q, loaded_q, stored_q;
  logic [WRITE:READ+1] valid_q, last_q;
  wire clk, move, has_row, valid_3, last_3;
  wire [weft_pkg::FAULT_BITS-1:0] fault;
  wire working = busy_q && fault == weft_pkg::FAULT_NONE;
  wire awake = clear_i || start_i || busy_q || retire_q || body_write_i || loaded_q;
  weft_slot_t slot_3, slot_4;
  /* verilator lint_off UNUSEDSIGNAL */  // its reads are done
  weft_slot_t slot_5;
  /* verilator lint_on UNUSEDSIGNAL */

  weft_clock_gate gate (.clk_i, .enable_i(awake), .test_enable_i, .clk_o(clk));

  weft_sequencer #(.N(N), .LANES(LANES), .BUS_BYTES(BUS_BYTES), .ACC_ROWS(ACC_ROWS)) sequencer (
      .clk_i(clk), .clear_i, .start_i, .instr_i, .move_i(move), .has_row_o(has_row), .fault_o(fault),
      .body_write_i, .body_address_i, .body_data_i, .valid_o(valid_3), .last_o(last_3), .slot_o(slot_3)
  );

  function automatic [31:0] first_lane(input [6:0] turn);
    first_lane = 32'(turn) % PASSES * LANES;
  endfunction

  // A row counts only beside its enable, since it may be unknown.
  function automatic [BANKS-1:0] bank_if(input used, input [ROW_BITS-1:0] row);
    bank_if = used ? BANKS'(1) << 32'(row) / (ACC_ROWS / BANKS) : '0;
  endfunction

  // Operands

  wire [31:0] word_3 = 32'(slot_3.address) + (slot_3.broadcast ? 0 : first_lane(slot_3.turn));
  wire reads = working && valid_3 && slot_3.reads;
  logic [$clog2(N)-1:0] lane_4;
  logic [ALL-1:0] memory_5;
  wire [ALL-1:0] memory_4;
  wire [ALL-1:0] registers[0:weft_pkg::VECTOR_REGISTERS-1];

  assign read_row_o = ROW_BITS'(word_3 / N);
  assign read_claim_o = bank_if(reads, read_row_o);
  assign read_o = reads && move;

  weft_hold #(.WIDTH(ALL)) memory (
      .clk_i(clk), .read_i(read_o), .data_i(read_words_i[ALL*(32'(lane_4)/LANES)+:ALL]), .data_o(memory_4)
  );

  wire [ALL-1:0] outside = slot_5.broadcast ? {LANES{memory_5[32*(32'(slot_5.address)%LANES)+:32]}} : memory_5;
  wire [ALL-1:0] constants = {LANES{slot_5.constant}};
  wire [ALL-1:0] a = !slot_5.a[3] ? registers[slot_5.a[2:0]] : slot_5.a[0] ? constants : outside;
  wire [ALL-1:0] b = !slot_5.b[3] ? registers[slot_5.b[2:0]] : slot_5.b[0] ? constants : outside;
  wire [ALL-1:0] c = !slot_5.c[3] ? registers[slot_5.c[2:0]] : slot_5.c[0] ? constants : outside;

  // The lanes

  logic [5*CODE-1:0] functions_q;  // from stage 6 up
  logic [3:0] swap_6;
  wire [ALL-1:0] addends, entries, results, late_results;
  wire looks_up = working && valid_q[TABLE] && functions_q[CODE-1:0] == weft_pkg::FUNCTION_LOOKUP;

  // Passes trade places as the registers are read, and lanes here.
  function automatic [ALL-1:0] swapped(input [ALL-1:0] words, input [3:0] distance);
    logic [ALL-1:0] earlier;
    swapped = words;
    for (int unsigned s = 0; 1 << s < LANES; s = s + 1) begin
      earlier = swapped;
      for (int unsigned l = 0; l < LANES; l = l + 1) begin
        if (distance[s]) swapped[32*l+:32] = earlier[32*(l^1<<s)+:32];
      end
    end
  endfunction

  wire [ALL-1:0] partners = swapped(addends, swap_6);

  for (genvar l = 0; l < LANES; l = l + 1) begin : lanes
    weft_vector_lane lane (
        .clk_i(clk), .enables_i(move ? valid_q[TABLE+4:TABLE-1] : 6'd0), .functions_i({functions_q, slot_5.function_kind}),
        .a_i(a[32*l+:32] ^ {slot_5.flips_a, 31'd0}), .b_i(b[32*l+:32]), .c_i(c[32*l+:32] ^ {slot_5.flips_c, 31'd0}),
        .addend_o(addends[32*l+:32]), .addend_i(partners[32*l+:32]), .entry_i(entries[32*l+:32]),
        .result_o(results[32*l+:32])
    );

    assign indexes_o[9*l+:9] = addends[32*l+:9];
  end

  assign look_up_o = looks_up && move;

  weft_hold #(.WIDTH(ALL)) tables (.clk_i(clk), .read_i(look_up_o), .data_i(entries_i), .data_o(entries));

  if (LATE == 0) begin : in_time
    assign late_results = results;
  end else begin : late
    weft_delay #(.WIDTH(ALL), .CYCLES(LATE)) delay (.clk_i(clk), .enable_i(move), .data_i(results), .data_o(late_results));
  end

  // Results

  localparam integer PLACE_BITS = ROW_BITS + $clog2(N);
  localparam integer TARGET_BITS = 2 + 3 + TURN_BITS + LANES + PLACE_BITS;

  wire [TARGET_BITS-1:0] next_target;
  logic stores_q, writes_q;
  logic [2:0] register_q;
  logic [TURN_BITS-1:0] turn_q;
  logic [LANES-1:0] active_q;
  logic [PLACE_BITS-1:0] word_q;

  wire [TURN_BITS-1:0] turn_5 = TURN_BITS'(slot_5.turn);
  wire [LANES-1:0] active_5 = ~({LANES{1'b1}} << slot_5.active - 5'(first_lane(slot_5.turn)));
  wire [PLACE_BITS-1:0] word_5 = PLACE_BITS'(32'(slot_5.address) + first_lane(slot_5.turn));

  weft_delay #(.WIDTH(TARGET_BITS), .CYCLES(WRITE - TABLE)) beside_lanes (
      .clk_i(clk), .enable_i(move), .data_o(next_target),
      .data_i({slot_5.stores, slot_5.writes, slot_5.result, turn_5, active_5, word_5})
  );

  // Each register has an SRAM of its own, so one read of each serves all three operands.
  for (genvar r = 0; r < weft_pkg::VECTOR_REGISTERS; r = r + 1) begin : file
    weft_sram #(.WIDTH(ALL), .WORDS(weft_pkg::VECTOR_ROWS * PASSES), .LANES(LANES)) sram (
        .clk_i(clk), .write_i(move && valid_q[WRITE] && writes_q && register_q == r), .write_address_i(turn_q),
        .write_lanes_i(active_q), .write_data_i(late_results), .read_i(move && valid_q[READ+1] && slot_4.registers[r]),
        .read_address_i(TURN_BITS'(32'(slot_4.turn) ^ 32'(slot_4.swap) / LANES)), .read_data_o(registers[r])
    );
  end

  wire stores = working && valid_q[WRITE] && stores_q;
  wire stores_next = working && valid_q[WRITE-1] && next_target[TARGET_BITS-1];
  wire [BANKS-1:0] store_bank = bank_if(stores && !stored_q, write_row_o);

  assign write_row_o = word_q[PLACE_BITS-1-:ROW_BITS];
  assign write_lanes_o = N'(active_q) << 32'(word_q) % N / LANES * LANES;
  assign write_words_o = {N / LANES{late_results}};
  assign write_o = (store_bank & ~added_i) != 0;
  assign write_claim_o = bank_if(stores, write_row_o) | bank_if(stores_next, next_target[PLACE_BITS-1-:ROW_BITS]);

  // Control

  wire held = (read_claim_o & adding_i) != 0 || (store_bank & added_i) != 0 || (looks_up && tables_taken_i) ||
      (store_bank != 0 && reads && read_row_o == write_row_o);

  assign move = working && !held;

  always_ff @(posedge clk) begin
    if (move) begin
      {stores_q, writes_q, register_q, turn_q, active_q, word_q} <= next_target;
      functions_q <= {functions_q[4*CODE-1:0], slot_5.function_kind};
      swap_6 <= slot_5.swap;
      {slot_5, slot_4, lane_4} <= {slot_4, slot_3, word_3[$clog2(N)-1:0]};
    end
    if (move && valid_q[READ+1] && slot_4.reads) memory_5 <= memory_4;

    if (clear_i) {valid_q, last_q} <= '0;
    else if (move) {valid_q, last_q} <= {valid_q[WRITE-1:READ+1], valid_3, last_q[WRITE-1:READ+1], last_3};
    stored_q <= !clear_i && !move && (stored_q || write_o);
    busy_q <= !clear_i && (start_i || (busy_q && !(move && last_q[WRITE])));
    retire_q <= !clear_i && move && last_q[WRITE];
    loaded_q <= body_write_i;
  end

  assign status_o.idle = !busy_q;
  assign status_o.retire = retire_q;
  assign status_o.state =
      held ? weft_pkg::STATE_CONFLICT :
      move && has_row ? weft_pkg::STATE_RUN :
      busy_q ? weft_pkg::STATE_PIPELINE : weft_pkg::STATE_IDLE;
  assign status_o.fault = fault;
  assign status_o.fault_index = index_i;

  `WEFT_ASSERT(starts_when_idle, !start_i || !busy_q)
  `WEFT_ASSERT(sleeps_only_when_done, busy_q || (valid_q == 0 && !valid_3 && !has_row))
  `WEFT_ASSERT(every_store_lands, !(move && stores) || stored_q || write_o)
  `WEFT_ASSERT(drain_has_the_tables_first, !(look_up_o && tables_taken_i))
  `WEFT_ASSERT(no_read_during_write, !(read_o && write_o && read_row_o == write_row_o))
endmodule

`default_nettype wire
