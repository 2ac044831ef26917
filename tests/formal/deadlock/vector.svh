// The vector unit.
`define UNIT core.lanes.vector
`define BODY core.lanes.vector.sequencer

weft_vector_t vector;
assign vector = `UNIT.instr_i;

wire sequencing = `BODY.issuing_q && `BODY.fault_o == 0;
wire [11:0] vector_last = {`UNIT.last_q, `BODY.last_o, `BODY.last_q};
wire step_faults = `BODY.place_q >= 256 || `BODY.malformed;
wire vector_pauses = !`UNIT.stored_q;

`HOLDS(!(`UNIT.start_i && `UNIT.busy_q))
`HOLDS(`BODY.fault_o != 0 || ones({vector_last, `BODY.issuing_q, `BODY.fetching_q}) == 6'(`UNIT.busy_q))
`HOLDS(`BODY.fault_o == 0 || (`UNIT.busy_q && !`BODY.fetching_q))
`HOLDS(`BODY.fault_o != 0 || `BODY.issuing_q || `BODY.last_q[1] || {`BODY.fault_1, `BODY.valid_q[1]} == 0)
`HOLDS(`BODY.fault_o != 0 || `BODY.issuing_q || `BODY.last_q != 0 || {`BODY.fault_2, `BODY.valid_q[2]} == 0)
`HOLDS(!`BODY.fetching_q || {`BODY.turn_q, `BODY.was_open_q} == 0)
`HOLDS(!(sequencing && `BODY.was_open_q) || `BODY.loop_start_q <= `BODY.place_q)
`UNTIL_A_FAULT(queues[4].started == ones({`UNIT.start_i, `UNIT.busy_q, `UNIT.retire_q}))

// A bad step faults long before its turns end.
`HOLDS(!(sequencing && step_faults) || `BODY.turn_q == 0 || (`BODY.fault_1 != 0 &&
       (`BODY.turn_q == 1 || (`BODY.turn_q == 2 && `BODY.fault_2 != 0))))

`define VECTOR_RANK \
  `UNIT.busy_q, `BODY.fault_o == 0, `BODY.fetching_q, sequencing, sequencing ? { \
    ~`BODY.first_row_q, ~`BODY.loop_start, vector.iterations - 16'd1 - `BODY.iteration_q, ~`BODY.place_q, ~`BODY.turn_q \
  } : '0, stages(vector_last), `UNIT.retire_q
