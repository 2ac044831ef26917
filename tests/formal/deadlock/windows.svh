// The matrix and depthwise units, and their adders.
`define MATRIX core.compute.feeder.window
`define LANES core.depthwise.feeder.window

// Where a step's fields lie in the delay lines, in which a row has 6 bits.
localparam integer STEP_BITS = 17, CLOSES = 15, LAST = 14, ARRAY_STAGES = 11;

// ---- The matrix unit: which stages have a step, which of those close, and which are the last

wire [6:1] feeder_steps = {core.compute.feeder.acts_q, `MATRIX.acts_o, `MATRIX.acts_1};
wire [6:1] feeder_closes, feeder_last;
wire [ARRAY_STAGES:1] array_last;

assign {feeder_closes[1], feeder_last[1]} = `MATRIX.step_1[3:2];
assign {feeder_closes[2], feeder_last[2]} = `MATRIX.step_o[3:2];
for (genvar s = 3; s <= 6; s = s + 1) begin : in_feeder
  assign {feeder_closes[s], feeder_last[s]} = core.compute.feeder.beside_operands.stages_q[STEP_BITS*(s-3)+LAST+:2];
end
for (genvar s = 1; s <= ARRAY_STAGES; s = s + 1) begin : in_array
  assign array_last[s] = core.compute.beside_array.stages_q[8*(s-1)+6];
end

wire [17:1] matrix_steps = {core.compute.in_array_q, feeder_steps};
wire matrix_walks = !`MATRIX.idle_o &&
    !(`MATRIX.inner_done_q && `MATRIX.last_tap && `MATRIX.last_block && `MATRIX.last_depth);
wire [15:0] claims = {
  core.compute.claims[3].left_q, core.compute.claims[2].left_q, core.compute.claims[1].left_q, core.compute.claims[0].left_q
};

`HOLDS(`MATRIX.idle_o || (!`MATRIX.start_i && `MATRIX.slot_q <= 4))
`HOLDS(core.compute.feeder.act_operands.valid_q == feeder_steps[5:3] && (feeder_steps & ~feeder_closes) == 0)
`UNTIL_A_FAULT(queues[1].started == ones({
  matrix_steps & {array_last, feeder_last}, matrix_walks, `MATRIX.start_i,
  core.accumulators.matrix.valid_q && core.accumulators.matrix.last_q, core.matrix_retire
}))

// A claim counts down beside the step that made it, which keeps the clock on.
for (genvar b = 0; b < 4; b = b + 1) begin : banks
  wire [3:0] left = claims[4*b+:4];
  `HOLDS(left == 0 || (left <= 8 && 1'(matrix_steps >> 10 - left)))
end

// ---- The depthwise unit

wire [8:1] lane_steps = {
  core.depthwise.finishing_q, core.depthwise.adding_q, core.depthwise.feeder.acts_q, `LANES.acts_o, `LANES.acts_1
};
wire [8:1] lane_closes, lane_last;
wire [6*8-1:0] more_rows;  // after the first, for each stage

assign {lane_closes[1], lane_last[1], more_rows[0+:6]} = {`LANES.step_1[3:2], 6'(`LANES.rows_1) - 6'd1};
assign {lane_closes[2], lane_last[2], more_rows[6+:6]} = {`LANES.step_o[3:2], 6'(`LANES.last_row_o - `LANES.first_row_o)};
for (genvar s = 3; s <= 6; s = s + 1) begin : before_lanes
  wire [STEP_BITS-1:0] step = core.depthwise.feeder.beside_operands.stages_q[STEP_BITS*(s-3)+:STEP_BITS];
  assign {lane_closes[s], lane_last[s], more_rows[6*(s-1)+:6]} = {step[CLOSES], step[LAST], step[5:0] - step[11:6]};
end
for (genvar s = 7; s <= 8; s = s + 1) begin : in_lanes
  wire [13:0] step = core.depthwise.beside_lanes.stages_q[14*(s-7)+:14];
  assign {lane_last[s], more_rows[6*(s-1)+:6]} = {step[12], step[5:0] - step[11:6]};
end
assign lane_closes[8:7] = {1'b1, core.depthwise.closes_q};

wire lanes_wind_down = !`LANES.idle_o && `LANES.inner_done_q && `LANES.last_block && `LANES.last_pixel;
wire sends_last = core.depthwise.acc_valid_o && core.depthwise.last_q;
wire [5:0] rows_to_send = core.depthwise.last_row_q - core.depthwise.acc_row_o;

// No channels would make 64 rows, and the next instruction could run into them. Dispatch refuses that.
localparam integer CHANNELS_AT = 92;
wire [5:0] without_channels;

tally empty_windows (
    `WATCH(core.queues[3].queue.waiting), .open_i(1'b1), .flagged_o(without_channels),
    .pushed_i(core.queues[3].queue.instr_i[CHANNELS_AT+:16] == 0),
    .head_i(core.queues[3].queue.head_instr[CHANNELS_AT+:16] == 0)
);

`HOLDS(without_channels == 0 && !(passed[3] && core.queues[3].queue.instr_i[CHANNELS_AT+:16] == 0))
`HOLDS((`LANES.idle_o && !`LANES.start_i) || `LANES.instr_i[CHANNELS_AT+:16] != 0)
`HOLDS(`LANES.idle_o || (!`LANES.start_i && `LANES.slot_q <= 4 && `LANES.channels_left_q != 0))
`HOLDS(core.depthwise.feeder.act_operands.valid_q == lane_steps[5:3])

// Nothing follows the last step closely enough to cut its rows short.
for (genvar s = 1; s <= 8; s = s + 1) begin : behind_the_last
  wire is_last = lane_steps[s] && lane_last[s];
  `HOLDS(!is_last || (lane_closes[s] && more_rows[6*(s-1)+:6] <= 3 && 3'({lane_steps, 3'd0} >> s - 1) == 0))
  `HOLDS(!is_last || s > 3 || lanes_wind_down || `LANES.pause_q + s >= 4)
end

`HOLDS(!sends_last || (rows_to_send <= 3 && (lane_steps[8:6] & ~(3'b111 >> rows_to_send)) == 0))
`UNTIL_A_FAULT(queues[3].started == ones({
  lane_steps & lane_last, sends_last, !`LANES.idle_o && !lanes_wind_down, `LANES.start_i,
  core.accumulators.depthwise.valid_q && core.accumulators.depthwise.last_q, core.depthwise_retire
}))

// ---- Ranks. A loop's counter goes from its first value down to 1, and 0 would come first.

`define PIXELS(walk) walk.y_left_q - 16'd1, walk.x_left_q - 16'd1
`define TAPS(walk) walk.ky_left_q - 12'd1, walk.kx_left_q - 12'd1
`define ADDER(adder) adder.valid_q, adder.write_o, adder.retire_o
`define WINDOWS_RANK \
  !`MATRIX.idle_o, `MATRIX.channels_left_q, `TAPS(`MATRIX), `MATRIX.depth_left_q, !`MATRIX.inner_done_q, `PIXELS(`MATRIX), \
  ~`MATRIX.slot_q, `MATRIX.weights_1, `MATRIX.weights_o, stages(matrix_steps), `ADDER(core.accumulators.matrix), \
  !`LANES.idle_o, `PIXELS(`LANES), `LANES.channels_left_q, !`LANES.inner_done_q, `TAPS(`LANES), ~`LANES.slot_q, \
  `LANES.pause_q, `LANES.weights_1, `LANES.weights_o, stages(lane_steps), core.depthwise.acc_valid_o, \
  core.depthwise.acc_valid_o ? rows_to_send : 6'd0, `ADDER(core.accumulators.depthwise), \
  core.accumulators.matrix_valid_q, core.accumulators.depthwise_valid_q
