// The drain unit. Each cycle it reads one chunk of a pixel's sums with their parameters, and checks where the chunk
// goes. A chunk is issued only when the FIFO behind the output pipeline has room for it, so only the issue ever stalls.
module weft_drain #(
    parameter integer N              = 16,
    parameter integer BUS_BYTES      = 16,
    parameter integer ACC_ROWS       = 1024,
    parameter integer ACT_KIB        = 2,
    parameter integer SIDE_KIB       = 1,
    parameter integer PARAM_CHANNELS = 256
) (
    input logic clk_i,
    input logic clear_i,

    input  logic                                                start_i,
    input  logic [weft_pkg::DRAIN_BITS-1:weft_pkg::HEADER_BITS] instr_i,
    output logic                                                idle_o,
    output logic [                                         2:0] state_o,
    output logic [                                         3:0] fault_o,

    input logic [32*weft_pkg::REGIONS-1:0] region_bases_i,
    input logic [32*weft_pkg::REGIONS-1:0] region_sizes_i,
    input logic [   weft_pkg::REGIONS-1:0] region_writable_i,

    // Loads into this unit's SRAMs
    input logic                   beat_i,
    input logic [            2:0] beat_sram_i,
    input logic [           31:0] beat_address_i,
    input logic [            7:0] beat_first_i,
    input logic [            7:0] beat_end_i,
    input logic [8*BUS_BYTES-1:0] beat_data_i,

    output logic                        acc_read_o,
    output logic [$clog2(ACC_ROWS)-1:0] acc_row_o,
    input  logic                        acc_conflict_i,
    input  logic [            32*N-1:0] acc_sums_i,

    // Finished chunks. The activation SRAM is always ready.
    output logic                   to_memory_o,
    input  logic                   memory_ready_i,
    input  logic                   writes_pending_i,
    output logic                   to_act_o,
    output logic                   act_retire_o,      // in the cycle of the last SRAM write
    output logic [           31:0] address_o,
    output logic [            7:0] bytes_o,
    output logic [8*BUS_BYTES-1:0] data_o,
    output logic                   last_o
);
  localparam integer WORD_BYTES = N > BUS_BYTES ? N : BUS_BYTES;
  localparam integer LANES = N < BUS_BYTES ? N : BUS_BYTES;
  localparam integer INT32_LANES = N < BUS_BYTES / 4 ? N : BUS_BYTES / 4;
  localparam integer N_BITS = $clog2(N);

  wire is_int32 = instr_i[`WEFT_DRAIN_OUTPUT] == weft_pkg::OUTPUT_INT32;
  wire for_act = instr_i[`WEFT_DRAIN_TARGET] == weft_pkg::TARGET_ACT;

  // Issue

  logic running_q;
  logic [5:0] in_flight_q;  // chunks issued that have not left the FIFO
  logic [15:0] x_left_q, y_left_q, channels_left_q, channel_q;
  logic [16:0] acc_row_q;
  logic [31:0] base_q, size_q, row_offset_q, pixel_offset_q, side_q;

  wire [7:0] chunk = is_int32 ? 8'(INT32_LANES) : 8'(LANES);
  wire last_chunk = channels_left_q <= 16'(chunk);
  wire [7:0] used = last_chunk ? channels_left_q[7:0] : chunk;
  wire has_room = in_flight_q != 6'(weft_pkg::DRAIN_DEPTH);
  wire issue = running_q && has_room && !acc_conflict_i;
  wire last = last_chunk && x_left_q == 1 && y_left_q == 1;
  wire [31:0] next_row_offset = row_offset_q + instr_i[`WEFT_DRAIN_Y_STRIDE];
  wire [15:0] next_channel = channel_q + 16'(chunk);
  logic leave;

  assign acc_read_o = issue;
  assign acc_row_o  = acc_row_q[$clog2(ACC_ROWS)-1:0];

  always_ff @(posedge clk_i) begin
    in_flight_q <= clear_i ? '0 : in_flight_q + 6'(issue) - 6'(leave);
    if (clear_i) begin
      running_q <= 1'b0;
    end else if (start_i) begin
      running_q <= 1'b1;
      base_q <= for_act ? 32'd0 : region_bases_i[32*instr_i[`WEFT_DRAIN_REGION]+:32];
      size_q <= for_act ? 32'(ACT_KIB * 1024) :
          region_writable_i[instr_i[`WEFT_DRAIN_REGION]] ? region_sizes_i[32*instr_i[`WEFT_DRAIN_REGION]+:32] : 32'd0;
      x_left_q <= instr_i[`WEFT_DRAIN_WIDTH];
      y_left_q <= instr_i[`WEFT_DRAIN_HEIGHT];
      channels_left_q <= instr_i[`WEFT_DRAIN_CHANNELS];
      channel_q <= '0;
      acc_row_q <= 17'(instr_i[`WEFT_DRAIN_ACC]);
      row_offset_q <= instr_i[`WEFT_DRAIN_OFFSET];
      pixel_offset_q <= instr_i[`WEFT_DRAIN_OFFSET];
      side_q <= 32'(instr_i[`WEFT_DRAIN_SIDE]);
    end else if (issue) begin
      running_q <= !last;
      acc_row_q <= acc_row_q + 17'(last_chunk || next_channel[N_BITS-1:0] == 0);
      channels_left_q <= last_chunk ? instr_i[`WEFT_DRAIN_CHANNELS] : channels_left_q - 16'(chunk);
      channel_q <= last_chunk ? 16'd0 : next_channel;
      if (last_chunk) begin
        side_q <= side_q + 32'(instr_i[`WEFT_DRAIN_SIDE_PITCH]);
        if (x_left_q == 1) begin
          x_left_q <= instr_i[`WEFT_DRAIN_WIDTH];
          y_left_q <= y_left_q - 16'd1;
          row_offset_q <= next_row_offset;
          pixel_offset_q <= next_row_offset;
        end else begin
          x_left_q <= x_left_q - 16'd1;
          pixel_offset_q <= pixel_offset_q + instr_i[`WEFT_DRAIN_X_STRIDE];
        end
      end
    end
  end

  // Stage 1 asks the SRAMs and stage 2 has their verdict; their data and the sums meet in stage 4.

  logic [4:1] valid_q;
  logic [31:0] offset_1, param_1, side_1, address_2;
  logic [7:0] used_1, bytes_1, bytes_2, used_4;
  logic [N_BITS-1:0] lane_1, lane_2;
  logic last_1, last_2, acc_overrun_1, acc_overrun_2, outside_2;
  logic [3:0] overruns;
  logic [32*LANES-1:0] sums_3, sums_4, biases, multipliers;
  logic [8*LANES-1:0] shifts, sides;

  wire judged = valid_q[2] && fault_o == weft_pkg::FAULT_NONE;
  wire faults = outside_2 || acc_overrun_2 || overruns != 0;

  always_ff @(posedge clk_i) begin
    valid_q <= clear_i ? '0 : {valid_q[3:1], issue};
    if (issue) begin
      offset_1 <= pixel_offset_q + (is_int32 ? 32'(channel_q) << 2 : 32'(channel_q));
      param_1 <= 32'(instr_i[`WEFT_DRAIN_PARAM]) + 32'(channel_q);
      side_1 <= side_q + 32'(channel_q);
      used_1 <= used;
      bytes_1 <= is_int32 ? used << 2 : used;
      lane_1 <= channel_q[N_BITS-1:0];
      last_1 <= last;
      acc_overrun_1 <= acc_row_q >= 17'(ACC_ROWS);
    end
    if (valid_q[1]) begin
      address_2 <= base_q + offset_1;
      outside_2 <= 33'(offset_1) + 33'(bytes_1) > 33'(size_q);
      {bytes_2, lane_2, last_2, acc_overrun_2} <= {bytes_1, lane_1, last_1, acc_overrun_1};
    end
    if (valid_q[3]) sums_4 <= sums_3;
    if (valid_q[2]) sums_3 <= (32 * LANES)'(acc_sums_i >> 32 * (32'(lane_2) / INT32_LANES * INT32_LANES));

    if (clear_i) fault_o <= weft_pkg::FAULT_NONE;
    else if (judged && faults) fault_o <= outside_2 && !for_act ? weft_pkg::FAULT_REGION : weft_pkg::FAULT_SRAM;
  end

  weft_delay #(.WIDTH(8), .CYCLES(3)) beside_srams (.clk_i, .enable_i(1'b1), .data_i(used_1), .data_o(used_4));

  wire scales = valid_q[1] && instr_i[`WEFT_DRAIN_PER_CHANNEL] && !is_int32;

  weft_scratchpad #(
      .BYTES(4 * PARAM_CHANNELS), .WORD_BYTES(WORD_BYTES), .WRITE_BYTES(BUS_BYTES), .READ_BYTES(4 * LANES)
  ) bias_sram (
      .clk_i, .write_i(beat_i && beat_sram_i == weft_pkg::SRAM_BIAS), .write_address_i(beat_address_i),
      .write_first_i(beat_first_i), .write_end_i(beat_end_i), .write_data_i(beat_data_i),
      .read_i(valid_q[1] && instr_i[`WEFT_DRAIN_BIASED]), .read_address_i(param_1 << 2), .read_first_i(8'd0),
      .read_end_i(used_1 << 2), .read_overrun_o(overruns[0]), .read_data_o(biases)
  );

  weft_scratchpad #(
      .BYTES(4 * PARAM_CHANNELS), .WORD_BYTES(WORD_BYTES), .WRITE_BYTES(BUS_BYTES), .READ_BYTES(4 * LANES)
  ) multiplier_sram (
      .clk_i, .write_i(beat_i && beat_sram_i == weft_pkg::SRAM_MULTIPLIER), .write_address_i(beat_address_i),
      .write_first_i(beat_first_i), .write_end_i(beat_end_i), .write_data_i(beat_data_i),
      .read_i(scales), .read_address_i(param_1 << 2), .read_first_i(8'd0), .read_end_i(used_1 << 2),
      .read_overrun_o(overruns[1]), .read_data_o(multipliers)
  );

  weft_scratchpad #(
      .BYTES(PARAM_CHANNELS), .WORD_BYTES(WORD_BYTES), .WRITE_BYTES(BUS_BYTES), .READ_BYTES(LANES)
  ) shift_sram (
      .clk_i, .write_i(beat_i && beat_sram_i == weft_pkg::SRAM_SHIFT), .write_address_i(beat_address_i),
      .write_first_i(beat_first_i), .write_end_i(beat_end_i), .write_data_i(beat_data_i),
      .read_i(scales), .read_address_i(param_1), .read_first_i(8'd0), .read_end_i(used_1),
      .read_overrun_o(overruns[2]), .read_data_o(shifts)
  );

  weft_scratchpad #(
      .BYTES(SIDE_KIB * 1024), .WORD_BYTES(WORD_BYTES), .WRITE_BYTES(BUS_BYTES), .READ_BYTES(LANES)
  ) side_sram (
      .clk_i, .write_i(beat_i && beat_sram_i == weft_pkg::SRAM_SIDE), .write_address_i(beat_address_i),
      .write_first_i(beat_first_i), .write_end_i(beat_end_i), .write_data_i(beat_data_i),
      .read_i(valid_q[1] && instr_i[`WEFT_DRAIN_OUTPUT] == weft_pkg::OUTPUT_ADD), .read_address_i(side_1),
      .read_first_i(8'd0), .read_end_i(used_1), .read_overrun_o(overruns[3]), .read_data_o(sides)
  );

  logic pipeline_empty, result_valid;
  logic [8*BUS_BYTES-1:0] result;

  weft_output #(.LANES(LANES), .BUS_BYTES(BUS_BYTES)) pipeline (
      .clk_i, .clear_i, .instr_i, .table_write_i(beat_i && beat_sram_i == weft_pkg::SRAM_TABLE),
      .table_address_i(beat_address_i[10:$clog2(BUS_BYTES)]), .table_data_i(beat_data_i),
      .valid_i(valid_q[4]), .used_i(used_4), .sums_i(sums_4), .biases_i(biases), .multipliers_i(multipliers),
      .shifts_i(shifts), .sides_i(sides), .empty_o(pipeline_empty), .valid_o(result_valid), .data_o(result)
  );

  // From the first fault on, no chunk gets a destination, so none leaves.

  logic destination_valid, head_valid, head_for_act, head_last;
  logic [3:0] unused_flags;
  logic [31:0] head_address;
  logic [7:0] head_bytes;
  logic [8*BUS_BYTES-1:0] head_data;

  weft_fifo #(.WIDTH(42), .DEPTH(weft_pkg::DRAIN_DEPTH)) destinations (
      .clk_i, .clear_i, .push_i(judged && !faults), .data_i({for_act, last_2, bytes_2, address_2}),
      .full_o(unused_flags[0]), .valid_o(destination_valid),
      .head_o({head_for_act, head_last, head_bytes, head_address}), .pop_i(leave), .empty_o(unused_flags[1])
  );

  weft_fifo #(.WIDTH(8 * BUS_BYTES), .DEPTH(weft_pkg::DRAIN_DEPTH)) results (
      .clk_i, .clear_i, .push_i(result_valid), .data_i(result), .full_o(unused_flags[2]),
      .valid_o(head_valid), .head_o(head_data), .pop_i(leave), .empty_o(unused_flags[3])
  );

  // Drains retire in order, so one for the activation SRAM ends only after the memory writes before it.
  assign leave = head_valid && destination_valid && (!to_memory_o || memory_ready_i) &&
      !(head_for_act && head_last && (to_memory_o || writes_pending_i));

  always_ff @(posedge clk_i) begin
    to_memory_o  <= !clear_i && (leave ? !head_for_act : to_memory_o && !memory_ready_i);
    to_act_o     <= !clear_i && leave && head_for_act;
    act_retire_o <= !clear_i && to_act_o && last_o;
    if (leave) {last_o, bytes_o, address_o, data_o} <= {head_last, head_bytes, head_address, head_data};
  end

  assign idle_o = !running_q && valid_q == 0 && pipeline_empty;
  assign state_o =
      issue ? weft_pkg::STATE_RUN :
      running_q ? (has_room ? weft_pkg::STATE_CONFLICT : weft_pkg::STATE_MEMORY) :
      !idle_o ? weft_pkg::STATE_PIPELINE :
      writes_pending_i ? weft_pkg::STATE_MEMORY : weft_pkg::STATE_IDLE;
endmodule
