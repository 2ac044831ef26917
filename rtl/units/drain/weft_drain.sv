// The drain unit. Each cycle it reads one chunk of a pixel's sums with their parameters, and checks where the chunk
// goes. A chunk is issued only when the FIFO behind the output pipeline has room for it, so only the issue ever stalls.
//
// An int32 chunk carries all that it needs of its instruction, so the next drain may start right behind it. Other
// drains must first leave the pipeline.
`default_nettype none

module weft_drain #(
    parameter integer N              = 16,
    parameter integer BUS_BYTES      = 16,
    parameter integer ADDRESS_BITS   = 32,
    parameter integer LANES          = 16,
    parameter integer ACC_ROWS       = 1024,
    parameter integer ACT_BYTES      = 2048,
    parameter integer SIDE_BYTES     = 1024,
    parameter integer PARAM_CHANNELS = 256
) (
    input  wire clk_i,
    input  wire clear_i,
    output wire moving_o,  // something may change at the next edge

    input  wire                            start_i,
    input  weft_drain_t                    instr_i,
    input  wire [weft_pkg::INDEX_BITS-1:0] index_i,
    output weft_status_t                   status_o,
    output wire [                     7:0] bytes_stored_o,

    input wire [ADDRESS_BITS*weft_pkg::REGIONS-1:0] region_bases_i,
    input wire [          32*weft_pkg::REGIONS-1:0] region_sizes_i,
    input wire [             weft_pkg::REGIONS-1:0] region_writable_i,

    // Loads, of which some are for this unit's SRAMs
    input weft_span_t                    beat_i,
    input wire [weft_pkg::SRAM_BITS-1:0] beat_sram_i,
    input wire [        8*BUS_BYTES-1:0] beat_data_i,

    output wire                        acc_read_o,
    output wire [$clog2(ACC_ROWS)-1:0] acc_row_o,
    input  wire                        acc_conflict_i,
    input  wire [            32*N-1:0] acc_sums_i,

    output wire                look_up_o,
    output wire [ 9*LANES-1:0] indexes_o,
    input  wire [32*LANES-1:0] entries_i,

    // Finished chunks. The activation SRAM is always ready.
    output weft_span_t              act_write_o,
    output logic                    to_memory_o,
    input  wire                     memory_ready_i,
    input  wire                     memory_pending_i,
    input  wire                     memory_retire_i,
    output logic [ADDRESS_BITS-1:0] address_o,
    output logic [             7:0] bytes_o,
    output logic [ 8*BUS_BYTES-1:0] data_o,
    output logic                    last_o
);
  localparam integer WORD_BYTES = N > BUS_BYTES ? N : BUS_BYTES;
  localparam integer INT32_LANES = LANES < BUS_BYTES / 4 ? LANES : BUS_BYTES / 4;
  localparam integer LEAST_CHUNK = INT32_LANES < LANES / 2 ? INT32_LANES : LANES / 2;
  localparam integer PARAM_BANKS = 4 * LANES > 2 * WORD_BYTES ? 4 * LANES / WORD_BYTES : 2;
  localparam integer N_BITS = $clog2(N);
  localparam integer READ_CYCLES = weft_pkg::DRAIN_READ_CYCLES;
  localparam integer FLIGHT_BITS = $clog2(weft_pkg::DRAIN_DEPTH + 1);

  logic running_q, loaded_q, to_act_q, act_retire_q;
  logic [FLIGHT_BITS-1:0] in_flight_q;  // chunks issued that have not left the FIFO

  wire loads = beat_i.valid && beat_sram_i >= weft_pkg::SRAM_SIDE && beat_sram_i <= weft_pkg::SRAM_SHIFT;

  assign moving_o = start_i || running_q || in_flight_q != 0 || to_memory_o || to_act_q || act_retire_q ||
      loads || loaded_q;

  // Issue

  wire is_int32 = instr_i.output_kind == weft_pkg::OUTPUT_INT32, adds = instr_i.output_kind == weft_pkg::OUTPUT_ADD;
  wire for_act = instr_i.target == weft_pkg::TARGET_ACT;

  logic odd_cycle_q;
  logic [15:0] x_left_q, y_left_q, channels_left_q, channel_q;
  logic [16:0] acc_row_q;
  logic [ADDRESS_BITS-1:0] base_q;
  logic [31:0] size_q, row_offset_q, pixel_offset_q, side_q;

  // A full chunk's parameters fill every bank of their SRAMs, so they must start at a word.
  wire params_aligned = 32'(instr_i.param) % (WORD_BYTES / 4) == 0;
  wire [7:0] chunk = is_int32 ? 8'(INT32_LANES) : params_aligned ? 8'(LANES) : 8'(LANES / 2);
  wire last_chunk = channels_left_q <= 16'(chunk);
  wire [7:0] used = last_chunk ? channels_left_q[7:0] : chunk;
  wire has_room = in_flight_q != FLIGHT_BITS'(weft_pkg::DRAIN_DEPTH);
  wire issue = running_q && has_room && !acc_conflict_i && !(adds && odd_cycle_q);
  wire last = last_chunk && x_left_q == 1 && y_left_q == 1;
  wire [31:0] next_row_offset = row_offset_q + instr_i.y_stride;
  wire [15:0] next_channel = channel_q + 16'(chunk);
  wire leave;

  assign acc_read_o = issue;
  assign acc_row_o  = acc_row_q[$clog2(ACC_ROWS)-1:0];

  always_ff @(posedge clk_i) begin
    loaded_q <= loads;
    odd_cycle_q <= running_q && !odd_cycle_q;
    in_flight_q <= clear_i ? '0 : in_flight_q + FLIGHT_BITS'(issue) - FLIGHT_BITS'(leave);
    running_q <= !clear_i && (start_i || (running_q && !(issue && last)));

    if (start_i) begin
      base_q <= for_act ? '0 : region_bases_i[ADDRESS_BITS*instr_i.region+:ADDRESS_BITS];
      size_q <= for_act ? 32'(ACT_BYTES) : region_writable_i[instr_i.region] ? region_sizes_i[32*instr_i.region+:32] : '0;
      x_left_q <= instr_i.width;
      y_left_q <= instr_i.height;
      channels_left_q <= instr_i.channels;
      channel_q <= '0;
      acc_row_q <= 17'(instr_i.acc);
      row_offset_q <= instr_i.offset;
      pixel_offset_q <= instr_i.offset;
      side_q <= 32'(instr_i.side);
    end else if (issue) begin
      acc_row_q <= acc_row_q + 17'(last_chunk || next_channel[N_BITS-1:0] == 0);
      channels_left_q <= last_chunk ? instr_i.channels : channels_left_q - 16'(chunk);
      channel_q <= last_chunk ? 16'd0 : next_channel;
      if (last_chunk) begin
        side_q <= side_q + 32'(instr_i.side_pitch);
        if (x_left_q == 1) begin
          x_left_q <= instr_i.width;
          y_left_q <= y_left_q - 16'd1;
          row_offset_q <= next_row_offset;
          pixel_offset_q <= next_row_offset;
        end else begin
          x_left_q <= x_left_q - 16'd1;
          pixel_offset_q <= pixel_offset_q + instr_i.x_stride;
        end
      end
    end
  end

  // Stage 1 asks the SRAMs and stage 2 has their verdict; their data and the sums meet in stage 4.

  logic [READ_CYCLES:1] valid_q, int32_q, biased_q;
  logic [ADDRESS_BITS-1:0] address_2;
  logic [31:0] offset_1, side_1;
  logic [16:0] param_1;
  logic [7:0] used_1, bytes_1, bytes_2;
  logic [N_BITS-1:0] lane_1, lane_2;
  logic last_1, last_2, acc_overrun_1, acc_overrun_2, outside_2, for_act_2;
  logic [weft_pkg::INDEX_BITS-1:0] index_2, fault_index_q;
  logic [weft_pkg::FAULT_BITS-1:0] fault_q;
  logic [32*LANES-1:0] sums_3, sums_4;
  wire [3:0] overruns;
  wire [7:0] used_4;

  wire judged = valid_q[2] && fault_q == weft_pkg::FAULT_NONE;
  wire faults = outside_2 || acc_overrun_2 || overruns != 0;

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      fault_q <= weft_pkg::FAULT_NONE;
    end else if (judged && faults) begin
      fault_q <= outside_2 && !for_act_2 ? weft_pkg::FAULT_REGION : weft_pkg::FAULT_SRAM;
      fault_index_q <= index_2;
    end

    if (valid_q[3]) sums_4 <= sums_3;
    if (valid_q[2]) sums_3 <= (32 * LANES)'(acc_sums_i >> 32 * (32'(lane_2) / LEAST_CHUNK * LEAST_CHUNK));
    if (valid_q[1]) begin
      address_2 <= base_q + ADDRESS_BITS'(offset_1);
      outside_2 <= 33'(offset_1) + 33'(bytes_1) > 33'(size_q);
      {bytes_2, lane_2, last_2, acc_overrun_2} <= {bytes_1, lane_1, last_1, acc_overrun_1};
      {for_act_2, index_2} <= {for_act, index_i};
    end
    if (issue) begin
      offset_1 <= pixel_offset_q + (is_int32 ? 32'(channel_q) << 2 : 32'(channel_q));
      param_1 <= 17'(instr_i.param) + 17'(channel_q);
      side_1 <= side_q + 32'(channel_q);
      used_1 <= used;
      bytes_1 <= is_int32 ? used << 2 : used;
      lane_1 <= channel_q[N_BITS-1:0];
      last_1 <= last;
      acc_overrun_1 <= acc_row_q >= 17'(ACC_ROWS);
    end
    valid_q  <= clear_i ? '0 : {valid_q[READ_CYCLES-1:1], issue};
    int32_q  <= {int32_q[READ_CYCLES-1:1], is_int32};
    biased_q <= {biased_q[READ_CYCLES-1:1], instr_i.biased};
  end

  weft_delay #(.WIDTH(8), .CYCLES(weft_pkg::SRAM_READ_CYCLES)) beside_srams (
      .clk_i, .enable_i(1'b1), .data_i(used_1), .data_o(used_4)
  );

  wire scales = valid_q[1] && instr_i.per_channel && !is_int32;
  wire [31:0] param_address = 32'(param_1) << 2;
  wire [32*LANES-1:0] biases, multipliers;
  wire [8*LANES-1:0] shifts, sides;

  weft_scratchpad #(
      .BYTES(4 * PARAM_CHANNELS), .WORD_BYTES(WORD_BYTES), .BANKS(PARAM_BANKS), .WRITE_BYTES(BUS_BYTES),
      .READ_BYTES(4 * LANES), .READ_GRAIN(4)
  ) bias_sram (
      .clk_i, .write_i(`WEFT_SPAN_IF(beat_sram_i == weft_pkg::SRAM_BIAS, beat_i)), .write_data_i(beat_data_i),
      .read_i({valid_q[1] && biased_q[1], used_1 << 2, 8'd0, param_address}), .read_overrun_o(overruns[0]),
      .read_data_o(biases)
  );

  weft_scratchpad #(
      .BYTES(4 * PARAM_CHANNELS), .WORD_BYTES(WORD_BYTES), .BANKS(PARAM_BANKS), .WRITE_BYTES(BUS_BYTES),
      .READ_BYTES(4 * LANES), .READ_GRAIN(4)
  ) multiplier_sram (
      .clk_i, .write_i(`WEFT_SPAN_IF(beat_sram_i == weft_pkg::SRAM_MULTIPLIER, beat_i)),
      .write_data_i(beat_data_i), .read_i({scales, used_1 << 2, 8'd0, param_address}), .read_overrun_o(overruns[1]),
      .read_data_o(multipliers)
  );

  weft_scratchpad #(
      .BYTES(PARAM_CHANNELS), .WORD_BYTES(WORD_BYTES), .BANKS(2), .WRITE_BYTES(BUS_BYTES), .READ_BYTES(LANES)
  ) shift_sram (
      .clk_i, .write_i(`WEFT_SPAN_IF(beat_sram_i == weft_pkg::SRAM_SHIFT, beat_i)), .write_data_i(beat_data_i),
      .read_i({scales, used_1, 8'd0, 32'(param_1)}), .read_overrun_o(overruns[2]), .read_data_o(shifts)
  );

  weft_scratchpad #(
      .BYTES(SIDE_BYTES), .WORD_BYTES(WORD_BYTES), .BANKS(2), .WRITE_BYTES(BUS_BYTES), .READ_BYTES(LANES)
  ) side_sram (
      .clk_i, .write_i(`WEFT_SPAN_IF(beat_sram_i == weft_pkg::SRAM_SIDE, beat_i)), .write_data_i(beat_data_i),
      .read_i({valid_q[1] && adds, used_1, 8'd0, side_1}), .read_overrun_o(overruns[3]), .read_data_o(sides)
  );

  wire holds_int32, holds_bytes, result_valid;
  wire [8*BUS_BYTES-1:0] result;

  weft_output #(.LANES(LANES), .BUS_BYTES(BUS_BYTES)) pipeline (
      .clk_i, .clear_i, .kind_i(instr_i.output_kind), .per_channel_i(instr_i.per_channel),
      .scale_i({instr_i.rule, instr_i.multiplier, instr_i.shift, instr_i.zero, instr_i.low, instr_i.high}),
      .add_scale_i({
        instr_i.add_rule, instr_i.add_multiplier, instr_i.add_shift, instr_i.add_zero, instr_i.add_low, instr_i.add_high
      }),
      .look_up_o, .indexes_o, .entries_i,
      .valid_i(valid_q[READ_CYCLES]), .int32_i(int32_q[READ_CYCLES]), .biased_i(biased_q[READ_CYCLES]), .used_i(used_4),
      .sums_i(sums_4), .biases_i(biases), .multipliers_i(multipliers), .shifts_i(shifts), .sides_i(sides),
      .holds_int32_o(holds_int32), .holds_bytes_o(holds_bytes), .valid_o(result_valid), .data_o(result)
  );

  // From the first fault on, no chunk gets a destination, so none leaves. `in_flight_q` keeps both FIFOs from filling.

  wire destination_valid, head_valid, head_for_act, head_last;
  wire [ADDRESS_BITS-1:0] head_address;
  wire [7:0] head_bytes;
  wire [8*BUS_BYTES-1:0] head_data;

  /* verilator lint_off PINCONNECTEMPTY */
  weft_fifo #(.WIDTH(2 + 8 + ADDRESS_BITS), .DEPTH(weft_pkg::DRAIN_DEPTH)) destinations (
      .clk_i, .clear_i, .push_i(judged && !faults), .data_i({for_act_2, last_2, bytes_2, address_2}), .full_o(),
      .valid_o(destination_valid), .head_o({head_for_act, head_last, head_bytes, head_address}), .pop_i(leave),
      .empty_o()
  );

  weft_fifo #(.WIDTH(8 * BUS_BYTES), .DEPTH(weft_pkg::DRAIN_DEPTH)) results (
      .clk_i, .clear_i, .push_i(result_valid), .data_i(result), .full_o(), .valid_o(head_valid),
      .head_o(head_data), .pop_i(leave), .empty_o()
  );
  /* verilator lint_on PINCONNECTEMPTY */

  // Drains retire in order, so one for the activation SRAM ends only after the memory writes before it.
  assign leave = head_valid && destination_valid && (!to_memory_o || memory_ready_i) &&
      !(head_for_act && head_last && (to_memory_o || memory_pending_i));

  always_ff @(posedge clk_i) begin
    to_memory_o <= !clear_i && (leave ? !head_for_act : to_memory_o && !memory_ready_i);
    to_act_q <= !clear_i && leave && head_for_act;
    act_retire_q <= !clear_i && to_act_q && last_o;
    if (leave) {last_o, bytes_o, address_o, data_o} <= {head_last, head_bytes, head_address, head_data};
  end

  assign act_write_o = {to_act_q, bytes_o, 8'd0, address_o[31:0]};
  assign bytes_stored_o = to_memory_o && memory_ready_i ? bytes_o : 8'd0;

  assign status_o.idle = !running_q && (valid_q & ~int32_q) == 0 && !holds_bytes;
  assign status_o.retire = memory_retire_i || act_retire_q;
  assign status_o.state =
      issue || (running_q && adds && valid_q[1]) ? weft_pkg::STATE_RUN :
      running_q ? (has_room ? weft_pkg::STATE_CONFLICT : weft_pkg::STATE_MEMORY) :
      valid_q != 0 || holds_int32 || holds_bytes ? weft_pkg::STATE_PIPELINE :
      memory_pending_i ? weft_pkg::STATE_MEMORY : weft_pkg::STATE_IDLE;
  assign status_o.fault = fault_q;
  assign status_o.fault_index = fault_index_q;

  `WEFT_ASSERT(starts_when_idle, !start_i || (status_o.idle && !valid_q[1]))
  `WEFT_ASSERT(chunk_stays_in_its_row, !valid_q[1] || (used_1 != 0 && 8'(lane_1) + used_1 <= 8'(N)))
  `WEFT_ASSERT(one_retire_a_cycle, !(memory_retire_i && act_retire_q))
  `WEFT_ASSERT(sleeps_only_when_done, moving_o || (valid_q == 0 && !holds_int32 && !holds_bytes && !head_valid))
endmodule

`default_nettype wire
