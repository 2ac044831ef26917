// The loop nest of a compute instruction, one step a cycle, and the SRAM addresses and padding of each step.
//
//   matrix:     block of N channels > tap > N of depth > pixel     a tile lasts at least N steps, one a weight line
//   depthwise:  pixel > group of 4N channels > tap                 a group lasts at least a step an accumulator row
//
// Stage 1 has a step's offsets, and stage 2, which is the outputs, has all that later stages need of the instruction.
// Everything stands still while `hold_i` is high.
`default_nettype none

module weft_window #(
    parameter integer N      = 16,
    parameter [0:0]   MATRIX = 1'b1
) (
    input wire clk_i,
    input wire clear_i,
    input wire hold_i,

    input  wire                             start_i,
    input  wire [weft_pkg::HEADER_OPCODE_BITS-1:0] opcode_i,
    input  weft_compute_t                   instr_i,
    output logic                            idle_o,    // the walk has ended
    output wire                             moving_o,  // the walk or a stage has work
    output wire                             runs_o,    // stage 1 has activations
    output logic [                    10:0] macs_o,    // of stage 1

    output logic        acts_o,
    output weft_line_t  act_line_o,
    output logic [31:0] act_address_o,
    output logic        weights_o,         // a line enters the multipliers, though none of it may be read
    output weft_line_t  weight_line_o,
    output logic [31:0] weight_address_o,
    output weft_step_t  step_o,
    output logic [17:0] first_row_o,       // of the accumulators
    output logic [17:0] last_row_o
);
  localparam integer N_BITS = $clog2(N);
  localparam integer BLOCK = MATRIX ? N : weft_pkg::DEPTHWISE_BLOCKS * N;

  // The walk. Each loop counts down what is left of it, and keeps its offsets beside that.

  logic [15:0] x_left_q, y_left_q, depth_left_q, channels_left_q, depth_q, channel_q;
  logic [11:0] kx_left_q, ky_left_q;
  logic [31:0] x_q, y_q, kx_q, ky_q, tap_q, line_q, tile_line_q;
  logic [17:0] acc_row_q, block_row_q;
  logic [5:0] slot_q;  // steps so far in this tile or group, up to N
  logic inner_done_q, first_tile_q;

  // A group's rows leave one a cycle, so the next instruction waits until it cannot reach one that is being added to.
  logic [2:0] pause_q;

  wire by_row = MATRIX && instr_i.by_row;
  wire weighted = opcode_i == weft_pkg::OP_DEPTHWISE;
  wire last_x = x_left_q == 1, last_pixel = last_x && y_left_q == 1;
  wire last_kx = kx_left_q == 1, last_tap = last_kx && ky_left_q == 1;
  wire last_depth = !MATRIX || depth_left_q <= 16'(N);
  wire last_block = channels_left_q <= 16'(BLOCK);
  wire [7:0] depth_lanes = last_depth ? depth_left_q[7:0] : 8'(N);
  wire [7:0] channel_lanes = last_block ? channels_left_q[7:0] : 8'(BLOCK);
  wire [2:0] rows = MATRIX ? 3'd1 : 3'((channel_lanes + 8'(N - 1)) >> N_BITS);

  wire step = !idle_o && !hold_i && (MATRIX || pause_q == 0);
  wire inner = !inner_done_q;
  wire inner_ends = inner_done_q || (MATRIX ? last_pixel : last_tap);
  wire ends = inner_ends && slot_q + 6'd1 >= (MATRIX ? 6'(N) : 6'(rows));
  wire next_depth = MATRIX && ends;
  wire next_tap = MATRIX ? next_depth && last_depth : inner;
  wire next_block = MATRIX ? next_tap && last_tap : ends;
  wire next_pixel = MATRIX ? inner : next_block && last_block;
  wire finishes = step && next_block && last_block && (MATRIX || last_pixel);

  always_ff @(posedge clk_i) begin
    if (clear_i || MATRIX) pause_q <= '0;
    else if (finishes) pause_q <= 3'(weft_pkg::DEPTHWISE_BLOCKS + weft_pkg::ACC_CYCLES - 2);
    else if (pause_q != 0 && !hold_i) pause_q <= pause_q - 3'd1;

    if (clear_i) idle_o <= 1'b1;
    else if (start_i) idle_o <= 1'b0;
    else if (finishes) idle_o <= 1'b1;

    if (start_i || step) begin
      if (start_i || (next_pixel && last_x)) begin
        x_left_q <= instr_i.width;
        x_q <= 32'($signed(instr_i.x_start));
        if (start_i || last_pixel) begin
          y_left_q <= instr_i.height;
          y_q <= 32'($signed(instr_i.y_start));
        end else begin
          y_left_q <= y_left_q - 16'd1;
          y_q <= y_q + 32'(instr_i.y_step);
        end
      end else if (next_pixel) begin
        x_left_q <= x_left_q - 16'd1;
        x_q <= x_q + 32'(instr_i.x_step);
      end

      if (start_i || (next_depth && last_depth)) begin
        depth_left_q <= instr_i.depth;
        depth_q <= '0;
      end else if (next_depth) begin
        depth_left_q <= depth_left_q - 16'(N);
        depth_q <= depth_q + 16'(N);
      end

      if (start_i || next_tap) begin
        tap_q <= start_i || last_tap ? 32'(instr_i.weight) : tap_q + 32'(instr_i.tap_pitch);
        if (start_i || last_kx) begin
          kx_left_q <= instr_i.kernel_width;
          kx_q <= '0;
          ky_left_q <= start_i || last_tap ? instr_i.kernel_height : ky_left_q - 12'd1;
          ky_q <= start_i || last_tap ? 32'd0 : ky_q + 32'(instr_i.ky_step);
        end else begin
          kx_left_q <= kx_left_q - 12'd1;
          kx_q <= kx_q + 32'(instr_i.kx_step);
        end
      end

      if (start_i || (next_block && last_block)) begin
        channels_left_q <= instr_i.channels;
        channel_q <= '0;
      end else if (next_block) begin
        channels_left_q <= channels_left_q - 16'(BLOCK);
        channel_q <= channel_q + 16'(BLOCK);
      end

      if (start_i) begin
        slot_q <= '0;
        inner_done_q <= 1'b0;
        first_tile_q <= 1'b1;
        line_q <= '0;
        tile_line_q <= '0;
        acc_row_q <= 18'(instr_i.acc);
        block_row_q <= 18'(instr_i.acc);
      end else if (ends) begin
        slot_q <= '0;
        inner_done_q <= 1'b0;
        first_tile_q <= next_block;
        line_q <= '0;
        // Weight lines are steps of depth when stored by row, and channels otherwise.
        if (by_row && next_tap) tile_line_q <= '0;
        else if (by_row || next_block) tile_line_q <= tile_line_q + (32'(instr_i.weight_pitch) << N_BITS);
        block_row_q <= block_row_q + 18'(next_block);
        acc_row_q <= MATRIX ? block_row_q + 18'(next_block) : acc_row_q + 18'(rows);
      end else begin
        slot_q <= slot_q + 6'(slot_q != 6'(N));
        inner_done_q <= inner_ends;
        if (MATRIX) begin
          line_q <= line_q + 32'(instr_i.weight_pitch);
          acc_row_q <= acc_row_q + ((18'(instr_i.channels) + 18'(N - 1)) >> N_BITS);
        end
      end
    end
  end

  // Stage 1

  logic acts_1, weights_1;
  logic [31:0] row_1, column_1, weight_address_1;
  logic [7:0] act_lanes_1, weight_lanes_1;
  logic [17:0] acc_row_1;
  logic [2:0] rows_1;
  weft_step_t step_1;

  assign runs_o   = acts_1;
  assign moving_o = !idle_o || pause_q != 0 || acts_1 || weights_1 || acts_o || weights_o;

  always_ff @(posedge clk_i) begin
    if (clear_i || !hold_i) begin
      acts_1 <= 1'b0;
      weights_1 <= 1'b0;
      macs_o <= '0;
    end
    if (step && !clear_i) begin
      acts_1 <= inner;
      row_1 <= y_q + ky_q;
      acc_row_1 <= acc_row_q;
      rows_1 <= rows;
      step_1.opens <= slot_q == 0;
      step_1.closes <= MATRIX || last_tap;
      step_1.last <= last_pixel && last_tap && last_block && last_depth;
      step_1.accumulate <= instr_i.accumulate || (MATRIX && !first_tile_q);
      step_1.variant <= MATRIX ? by_row : opcode_i == weft_pkg::OP_MAX;
      if (MATRIX) begin
        column_1 <= x_q + kx_q + 32'(depth_q);
        act_lanes_1 <= depth_lanes;
        weights_1 <= slot_q != 6'(N);
        weight_address_1 <= tap_q + tile_line_q + line_q + {16'd0, by_row ? channel_q : depth_q};
        if (by_row) weight_lanes_1 <= 8'(slot_q) < depth_lanes ? channel_lanes : 8'd0;
        else weight_lanes_1 <= 8'(slot_q) < channel_lanes ? depth_lanes : 8'd0;
        if (inner) macs_o <= 11'(depth_lanes[N_BITS:0]) * 11'(channel_lanes[N_BITS:0]);
      end else begin
        column_1 <= x_q + kx_q + 32'(channel_q);
        act_lanes_1 <= channel_lanes;
        weights_1 <= inner;
        weight_address_1 <= tap_q + 32'(channel_q);
        weight_lanes_1 <= weighted ? channel_lanes : 8'd0;
        if (inner && weighted) macs_o <= 11'(channel_lanes);
      end
    end
  end

  // Stage 2

  function automatic [7:0] within_lanes(input signed [32:0] lanes);
    within_lanes = lanes < 0 ? 8'd0 : lanes[32:8] != 0 || lanes[7:0] > act_lanes_1 ? act_lanes_1 : lanes[7:0];
  endfunction

  always_ff @(posedge clk_i) begin
    if (clear_i) {acts_o, weights_o} <= '0;
    else if (!hold_i) {acts_o, weights_o} <= {acts_1, weights_1};

    if (acts_1 && !hold_i) begin
      act_address_o <= 32'(instr_i.act) + row_1 + column_1;
      act_line_o.first <= within_lanes(33'd0 - 33'($signed(column_1)));
      act_line_o.stop <= row_1 < 32'(instr_i.y_limit) ?
          within_lanes(33'(instr_i.x_limit) - 33'($signed(column_1))) : 8'd0;
      act_line_o.used <= act_lanes_1;
      act_line_o.is_unsigned <= instr_i.act_unsigned;
      act_line_o.zero <= instr_i.act_zero;
      act_line_o.pad <= instr_i.pad;
      step_o <= step_1;
      first_row_o <= acc_row_1;
      last_row_o <= acc_row_1 + 18'(rows_1) - 18'd1;
    end

    // A pool reads no weights, so all its lanes are padding, which is 1.
    if (weights_1 && !hold_i) begin
      weight_address_o <= weight_address_1;
      weight_line_o.first <= 8'd0;
      weight_line_o.stop <= weight_lanes_1;
      weight_line_o.used <= MATRIX ? weight_lanes_1 : act_lanes_1;
      weight_line_o.is_unsigned <= instr_i.weight_unsigned;
      weight_line_o.zero <= instr_i.weight_zero;
      weight_line_o.pad <= 9'd1;
    end
  end

  `WEFT_ASSERT(starts_when_idle, !start_i || (idle_o && !acts_1 && !weights_1))
  `WEFT_ASSERT(no_loop_runs_out, idle_o || (x_left_q != 0 && y_left_q != 0 && kx_left_q != 0 && ky_left_q != 0))
  `WEFT_ASSERT(lanes_fit_the_block, !acts_1 || (act_lanes_1 != 0 && act_lanes_1 <= 8'(BLOCK)))
endmodule

`default_nettype wire
