// The loop nest of a compute instruction: one step a cycle, with no stall once it has begun.
//
//   array:   block of N channels > tap > N of depth > pixel      a tile lasts at least N steps, one a weight line
//   vector:  pixel > group of 4N channels > tap                  a group lasts at least a step an accumulator row
//
// The outputs are registered, and describe the step of the cycle before.
module weft_window #(
    parameter integer N = 16
) (
    input logic clk_i,
    input logic clear_i,

    input  logic                                                  start_i,
    input  logic [                                           3:0] opcode_i,
    input  logic [weft_pkg::COMPUTE_BITS-1:weft_pkg::HEADER_BITS] instr_i,
    output logic                                                  idle_o,

    output logic        act_valid_o,
    output logic [31:0] row_o,
    output logic [31:0] column_o,
    output logic [ 7:0] act_lanes_o,

    output logic        weight_valid_o,    // a line enters the array or the vector unit, though it may be all zero
    output logic [31:0] weight_address_o,
    output logic [ 7:0] weight_lanes_o,

    output logic        opens_o,       // the first step of a tile or group
    output logic        closes_o,      // the last tap of a group
    output logic        last_o,        // the instruction's last sums
    output logic        accumulate_o,
    output logic [17:0] acc_row_o,
    output logic [ 2:0] acc_rows_o,
    output logic [10:0] macs_o
);
  localparam integer N_BITS = $clog2(N);
  localparam integer GROUP = weft_pkg::VECTOR_BLOCKS * N;

  wire is_gemm = opcode_i == weft_pkg::OP_GEMM;
  wire by_row = instr_i[`WEFT_COMPUTE_BY_ROW];
  wire [15:0] channels = instr_i[`WEFT_COMPUTE_CHANNELS];
  wire [31:0] weight_pitch = 32'(instr_i[`WEFT_COMPUTE_WEIGHT_PITCH]);
  wire unused_fields = ^instr_i;

  // Each loop counts down what is left of it, and keeps its offsets beside that.
  logic [15:0] x_left_q, y_left_q, depth_left_q, channels_left_q, depth_q, channel_q;
  logic [11:0] kx_left_q, ky_left_q;
  logic [31:0] x_q, y_q, kx_q, ky_q, tap_q, line_q, tile_line_q;
  logic [17:0] acc_row_q, block_row_q;
  logic [5:0] slot_q;  // steps so far in this tile or group, up to N
  logic inner_done_q, first_tile_q;

  wire [7:0] block = is_gemm ? 8'(N) : 8'(GROUP);
  wire last_x = x_left_q == 1, last_pixel = last_x && y_left_q == 1;
  wire last_kx = kx_left_q == 1, last_tap = last_kx && ky_left_q == 1;
  wire last_depth = depth_left_q <= 16'(N);
  wire last_block = channels_left_q <= 16'(block);
  wire [7:0] depth_lanes = last_depth ? depth_left_q[7:0] : 8'(N);
  wire [7:0] channel_lanes = last_block ? channels_left_q[7:0] : block;
  wire [2:0] group_rows = 3'((channel_lanes + 8'(N - 1)) >> N_BITS);

  // The vector unit is the shorter path, so a vector instruction waits until the results before it are three cycles
  // ahead of its own, as the accumulators need.
  logic [6:0] vector_wait_q;

  wire step = !idle_o && (is_gemm || vector_wait_q == 0);
  wire inner = !inner_done_q;
  wire inner_ends = inner_done_q || (is_gemm ? last_pixel : last_tap);
  wire ends = inner_ends && slot_q + 6'd1 >= (is_gemm ? 6'(N) : 6'(group_rows));
  wire next_depth = is_gemm && ends;
  wire next_tap = is_gemm ? next_depth && last_depth : inner;
  wire next_block = is_gemm ? next_tap && last_tap : ends;
  wire next_pixel = is_gemm ? inner : next_block && last_block;
  wire finishes = step && next_block && last_block && (is_gemm || last_pixel);

  always_ff @(posedge clk_i) begin
    if (clear_i) vector_wait_q <= '0;
    else if (finishes) vector_wait_q <= is_gemm ? 7'(2 * N + 2) : 7'(weft_pkg::VECTOR_BLOCKS + 1);
    else if (vector_wait_q != 0) vector_wait_q <= vector_wait_q - 7'd1;

    if (clear_i) idle_o <= 1'b1;
    else if (start_i) idle_o <= 1'b0;
    else if (finishes) idle_o <= 1'b1;

    if (start_i || step) begin
      if (start_i || (next_pixel && last_x)) begin
        x_left_q <= instr_i[`WEFT_COMPUTE_WIDTH];
        x_q <= 32'($signed(instr_i[`WEFT_COMPUTE_X_START]));
        if (start_i || last_pixel) begin
          y_left_q <= instr_i[`WEFT_COMPUTE_HEIGHT];
          y_q <= 32'($signed(instr_i[`WEFT_COMPUTE_Y_START]));
        end else begin
          y_left_q <= y_left_q - 16'd1;
          y_q <= y_q + 32'(instr_i[`WEFT_COMPUTE_Y_STEP]);
        end
      end else if (next_pixel) begin
        x_left_q <= x_left_q - 16'd1;
        x_q <= x_q + 32'(instr_i[`WEFT_COMPUTE_X_STEP]);
      end

      if (start_i || (next_depth && last_depth)) begin
        depth_left_q <= instr_i[`WEFT_COMPUTE_DEPTH];
        depth_q <= '0;
      end else if (next_depth) begin
        depth_left_q <= depth_left_q - 16'(N);
        depth_q <= depth_q + 16'(N);
      end

      if (start_i || next_tap) begin
        tap_q <= start_i || last_tap ? 32'(instr_i[`WEFT_COMPUTE_WEIGHT]) :
            tap_q + 32'(instr_i[`WEFT_COMPUTE_TAP_PITCH]);
        if (start_i || last_kx) begin
          kx_left_q <= instr_i[`WEFT_COMPUTE_KERNEL_WIDTH];
          kx_q <= '0;
          ky_left_q <= start_i || last_tap ? instr_i[`WEFT_COMPUTE_KERNEL_HEIGHT] : ky_left_q - 12'd1;
          ky_q <= start_i || last_tap ? 32'd0 : ky_q + 32'(instr_i[`WEFT_COMPUTE_KY_STEP]);
        end else begin
          kx_left_q <= kx_left_q - 12'd1;
          kx_q <= kx_q + 32'(instr_i[`WEFT_COMPUTE_KX_STEP]);
        end
      end

      if (start_i || (next_block && last_block)) begin
        channels_left_q <= channels;
        channel_q <= '0;
      end else if (next_block) begin
        channels_left_q <= channels_left_q - 16'(block);
        channel_q <= channel_q + 16'(block);
      end

      if (start_i) begin
        slot_q <= '0;
        inner_done_q <= 1'b0;
        first_tile_q <= 1'b1;
        line_q <= '0;
        tile_line_q <= '0;
        acc_row_q <= 18'(instr_i[`WEFT_COMPUTE_ACC]);
        block_row_q <= 18'(instr_i[`WEFT_COMPUTE_ACC]);
      end else if (ends) begin
        slot_q <= '0;
        inner_done_q <= 1'b0;
        first_tile_q <= next_block;
        line_q <= '0;
        // Weight lines are steps of depth when stored by row, and channels otherwise.
        if (by_row ? next_tap : !is_gemm) tile_line_q <= '0;
        else if (by_row ? next_depth : next_block) tile_line_q <= tile_line_q + (weight_pitch << N_BITS);
        block_row_q <= block_row_q + 18'(next_block);
        acc_row_q <= is_gemm ? block_row_q + 18'(next_block) : acc_row_q + 18'(group_rows);
      end else begin
        slot_q <= slot_q + 6'(slot_q != 6'(N));
        inner_done_q <= inner_ends;
        if (is_gemm) begin
          line_q <= line_q + weight_pitch;
          acc_row_q <= acc_row_q + ((18'(channels) + 18'(N - 1)) >> N_BITS);
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    act_valid_o <= 1'b0;
    weight_valid_o <= 1'b0;
    macs_o <= '0;
    if (step && !clear_i) begin
      act_valid_o <= inner;
      row_o <= y_q + ky_q;
      column_o <= x_q + kx_q + {16'd0, is_gemm ? depth_q : channel_q};
      weight_address_o <= tap_q + tile_line_q + line_q + {16'd0, is_gemm && !by_row ? depth_q : channel_q};
      opens_o <= slot_q == 0;
      closes_o <= last_tap;
      last_o <= last_pixel && last_tap && last_block && (last_depth || !is_gemm);
      accumulate_o <= instr_i[`WEFT_COMPUTE_ACCUMULATE] || !first_tile_q;
      acc_row_o <= acc_row_q;
      if (is_gemm) begin
        act_lanes_o <= depth_lanes;
        weight_valid_o <= slot_q != 6'(N);
        if (by_row) weight_lanes_o <= 8'(slot_q) < depth_lanes ? channel_lanes : 8'd0;
        else weight_lanes_o <= 8'(slot_q) < channel_lanes ? depth_lanes : 8'd0;
        acc_rows_o <= 3'd1;
        if (inner) macs_o <= 11'(depth_lanes[N_BITS:0]) * 11'(channel_lanes[N_BITS:0]);
      end else begin
        act_lanes_o <= channel_lanes;
        weight_valid_o <= inner && opcode_i == weft_pkg::OP_DEPTHWISE;
        weight_lanes_o <= channel_lanes;
        acc_rows_o <= group_rows;
        if (inner && opcode_i == weft_pkg::OP_DEPTHWISE) macs_o <= 11'(channel_lanes);
      end
    end
  end
endmodule
