// The drain unit.
`define DRAIN core.drain
`define OUTPUT core.drain.pipeline

wire [4:1] int32_chunks = `DRAIN.valid_q & `DRAIN.int32_q, byte_chunks = `DRAIN.valid_q & ~`DRAIN.int32_q;
wire [22:0] chunks = {`OUTPUT.valid_o, `OUTPUT.valid_q, `DRAIN.holds_int32, `DRAIN.valid_q};
wire [6:0] destinations = 7'(`DRAIN.destinations.count_q) + 7'(ones(`DRAIN.valid_q[2:1]));
wire drain_pauses = `DRAIN.running_q && `DRAIN.has_room && !`DRAIN.acc_conflict_i && !`DRAIN.issue;

// No two chunks leave the pipeline together, so none is lost.
`HOLDS(!`DRAIN.start_i || !(`DRAIN.running_q || `DRAIN.valid_q[1] || byte_chunks != 0 || `DRAIN.holds_bytes))
`HOLDS(!`DRAIN.is_int32 || (byte_chunks == 0 && !`DRAIN.holds_bytes))
`HOLDS(`OUTPUT.adds || `OUTPUT.valid_q >> (`OUTPUT.looks_up ? 10 : 8) == 0)
`HOLDS(!`DRAIN.holds_bytes || (int32_chunks == 0 && !`DRAIN.holds_int32))
for (genvar s = 1; s < 4; s = s + 1) begin : in_order
  `HOLDS(!int32_chunks[s] || byte_chunks >> s == 0)
end

`SOUND(core.drain.results, 32)
`SOUND(core.drain.destinations, 32)
`HOLDS(`DRAIN.in_flight_q <= 32 && 7'(`DRAIN.in_flight_q) == 7'(ones(chunks)) + 7'(`DRAIN.results.count_q))
`HOLDS(destinations <= 7'(`DRAIN.in_flight_q))
`UNTIL_A_FAULT(destinations == 7'(`DRAIN.in_flight_q))

// A drain to memory is open from its first chunk until its last. No chunk for the activation SRAM comes in between, for
// that could wait on a beat which the write port still holds back.
logic open_at_push_q, open_at_head_q;
wire open_at_2 = `DRAIN.valid_q[2] ? !`DRAIN.for_act_2 && !`DRAIN.last_2 : open_at_push_q;
wire open_at_1 = `DRAIN.valid_q[1] ? !`DRAIN.for_act && !`DRAIN.last_1 : open_at_2;
wire [5:0] last_chunks, intruders;

always_ff @(posedge core.drain_clk) begin
  if (clear) {open_at_push_q, open_at_head_q} <= '0;
  if (!clear && `DRAIN.destinations.push_i) open_at_push_q <= !`DRAIN.for_act_2 && !`DRAIN.last_2;
  if (!clear && `DRAIN.leave) open_at_head_q <= !`DRAIN.head_for_act && !`DRAIN.head_last;
end

tally #(2) waiting_chunks (
    `WATCH(core.drain.destinations), .open_i(1'b1), .flagged_o({last_chunks, intruders}),
    .pushed_i({`DRAIN.last_2, open_at_push_q && `DRAIN.for_act_2}),
    .head_i({`DRAIN.head_last, open_at_head_q && `DRAIN.head_for_act})
);

`UNTIL_A_FAULT(intruders == 0 && !(open_at_push_q && `DRAIN.valid_q[2] && `DRAIN.for_act_2))
`UNTIL_A_FAULT(!(open_at_2 && `DRAIN.valid_q[1] && `DRAIN.for_act))
`UNTIL_A_FAULT(!open_at_1 || (`DRAIN.running_q && !`DRAIN.for_act))

// No two retire together.
`HOLDS(!(`DRAIN.to_act_q && `DRAIN.to_memory_o))
`HOLDS(!(`DRAIN.to_act_q && `DRAIN.last_o && core.writes_pending) && !(`DRAIN.act_retire_q && core.write_retire))

wire [5:0] drain_marks = last_chunks + ones({
  `DRAIN.start_i, `DRAIN.running_q, `DRAIN.valid_q[2:1] & {`DRAIN.last_2, `DRAIN.last_1},
  (`DRAIN.to_memory_o || `DRAIN.to_act_q) && `DRAIN.last_o, `DRAIN.act_retire_q
});

`define DRAIN_RANK \
  `DRAIN.running_q, `PIXELS(`DRAIN), `DRAIN.channels_left_q, stages(chunks), `FIFO_RANK(core.drain.results), \
  `FIFO_RANK(core.drain.destinations), `DRAIN.to_memory_o, `DRAIN.to_act_q, `DRAIN.act_retire_q
