// The functional points of the test plan in docs/reference/signoff.md. A name is its feature, two underscores and the
// case. They are bound into the core from outside, so the Verilog that is signed off holds none of this.
`define POINT(name, condition) name: cover property (@(posedge clk_i) weft_core.busy && (condition));
`define STATE(name, queue, state) \
  `POINT(name, weft_core.trace_state_o[weft_pkg::STATE_BITS*weft_pkg::queue+:weft_pkg::STATE_BITS] == weft_pkg::state)
`define LOAD(name, sram) `POINT(name, weft_core.beat.valid && weft_core.beat_sram == weft_pkg::sram)
`define WALK compute.feeder.window
`define LANES_WALK depthwise.feeder.window
`define GEMM(name, condition) `POINT(name, `WALK.finishes && (condition))
`define DEPTHWISE(name, opcode, condition) \
  `POINT(name, `LANES_WALK.finishes && depthwise.opcode_i == weft_pkg::opcode && (condition))
`define DRAIN(name, result, condition) \
  `POINT(name, drain.issue && drain.last && drain.instr_i.output_kind == weft_pkg::result && (condition))
`define RESCALE(name, condition) `POINT(name, drain.pipeline.valid_q == 17'hff && (condition))
`define LANE drain.pipeline.lanes[0].rescale
`define FAULT(name, unit, cause) `POINT(name, !weft_core.halt && unit == weft_pkg::cause)

module weft_points #(
    parameter integer N         = 16,
    parameter integer BUS_BYTES = 16
) (
    input logic clk_i
);
  `POINT(fetch__ahead_as_far_as_it_may, fetch.fifo.count_q == 4'(weft_pkg::FETCH_DEPTH))
  `POINT(fetch__short_burst, fetch.grant_i && fetch.burst_q < 8'(fetch.BURST))
  `POINT(fetch__before_a_load, fetch.grant_i && load.request_o)
  `POINT(fetch__above_2_gib, fetch.grant_i && fetch.address_o[31])

  `POINT(queues__load_full, dispatch.queue_q[0] && dispatch.full_i[0])
  `POINT(queues__compute_full, dispatch.queue_q[1] && dispatch.full_i[1])
  `POINT(queues__drain_full, dispatch.queue_q[2] && dispatch.full_i[2])
  `POINT(queues__depthwise_full, dispatch.queue_q[3] && dispatch.full_i[3])
  `POINT(queues__vector_full, dispatch.queue_q[4] && dispatch.full_i[4])
  `POINT(queues__most_loads_started, weft_core.queues[0].queue.started_full)
  `POINT(queues__most_drains_started, weft_core.queues[2].queue.started_full)
  `POINT(queues__all_run, weft_core.trace_state_o == {weft_pkg::QUEUE_COUNT{weft_pkg::STATE_RUN}})
  `POINT(queues__two_retire_at_once, $countones(weft_core.trace_retire_o) == 2)

  `POINT(tokens__takes_two, dispatch.pop_o && $countones(dispatch.take) == 2)
  `POINT(tokens__gives_two, dispatch.pop_o && $countones(dispatch.give) == 2)
  `POINT(tokens__at_the_limit, weft_core.queues[2].queue.tokens[0].count_q == 9'(weft_pkg::TOKEN_LIMIT))
  `POINT(tokens__given_as_one_is_taken, (weft_core.queues[1].queue.given_i & weft_core.queues[1].queue.taken) != 0)
  `STATE(tokens__load_waits_for_compute, QUEUE_LOAD, STATE_WAIT_COMPUTE)
  `STATE(tokens__load_waits_for_drain, QUEUE_LOAD, STATE_WAIT_DRAIN)
  `STATE(tokens__compute_waits_for_load, QUEUE_COMPUTE, STATE_WAIT_LOAD)
  `STATE(tokens__compute_waits_for_drain, QUEUE_COMPUTE, STATE_WAIT_DRAIN)
  `STATE(tokens__compute_waits_for_depthwise, QUEUE_COMPUTE, STATE_WAIT_DEPTHWISE)
  `STATE(tokens__depthwise_waits_for_compute, QUEUE_DEPTHWISE, STATE_WAIT_COMPUTE)
  `STATE(tokens__vector_waits_for_compute, QUEUE_VECTOR, STATE_WAIT_COMPUTE)
  `STATE(tokens__drain_waits_for_vector, QUEUE_DRAIN, STATE_WAIT_VECTOR)
  `STATE(tokens__drain_waits_for_load, QUEUE_DRAIN, STATE_WAIT_LOAD)
  `STATE(tokens__drain_waits_for_compute, QUEUE_DRAIN, STATE_WAIT_COMPUTE)

  `LOAD(load__act, SRAM_ACT)
  `LOAD(load__weight, SRAM_WEIGHT)
  `LOAD(load__side, SRAM_SIDE)
  `LOAD(load__bias, SRAM_BIAS)
  `LOAD(load__multiplier, SRAM_MULTIPLIER)
  `LOAD(load__shift, SRAM_SHIFT)
  `LOAD(load__table, SRAM_TABLE)
  `LOAD(load__acc, SRAM_ACC)
  `LOAD(load__body, SRAM_BODY)
  `POINT(load__inside_one_beat, weft_core.beat.valid && weft_core.beat.first != 0 && weft_core.beat.stop < 8'(BUS_BYTES))
  `POINT(load__rows_and_planes, load.checking_q && load.rows_q > 1 && load.planes_q > 1)
  `POINT(load__backwards, load.checking_q && load.rows_q > 1 && $signed(load.instr_i.row_stride) < 0)
  `POINT(load__offset_above_2_gib, load.grant_i && load.burst_o.last && load.row_offset_q[31] && load.size_q[31])
  `POINT(load__row_across_4_kib, load.grant_i && !load.row_ends && load.address_o[11:0] + 12'(load.burst_o.bytes) == '0)
  `STATE(load__yields_to_a_drain, QUEUE_LOAD, STATE_CONFLICT)

  wire accumulates = compute.instr_i.accumulate, by_row = `WALK.by_row;
  wire [1:0] unsigned_operands = {
    compute.instr_i.act_unsigned, compute.instr_i.weight_unsigned
  };
  `GEMM(gemm__overwrites, !by_row && !accumulates)
  `GEMM(gemm__accumulates, !by_row && accumulates)
  `GEMM(gemm__by_row_overwrites, by_row && !accumulates)
  `GEMM(gemm__by_row_accumulates, by_row && accumulates)
  `GEMM(gemm__int8_by_int8, unsigned_operands == 0)
  `GEMM(gemm__int8_by_uint8, unsigned_operands == 1)
  `GEMM(gemm__uint8_by_int8, unsigned_operands == 2)
  `GEMM(gemm__uint8_by_uint8, unsigned_operands == 3)
  `GEMM(gemm__fewer_pixels_than_rows, `WALK.inner_done_q)
  `GEMM(gemm__more_pixels_than_rows, `WALK.slot_q == 6'(N))
  `GEMM(gemm__full_tile, `WALK.depth_lanes == 8'(N) && `WALK.channel_lanes == 8'(N))
  `GEMM(gemm__one_cell_after_full_tiles, `WALK.depth_lanes == 1 &&
           `WALK.channel_lanes == 1 && `WALK.depth_q != 0 && `WALK.channel_q != 0)
  `POINT(gemm__both_layouts_in_the_array, (compute.array.load & compute.array.by_row_q) != 0 &&
         (compute.array.load & ~compute.array.by_row_q) != 0)
  `POINT(gemm__largest_product, compute.array.open_i && compute.acts[8:0] == 256 && compute.weights[8:0] == 256)

  wire has_bytes = compute.act_read_o.valid;
  wire pads_left = `WALK.act_line_o.first != 0, pads_right = `WALK.act_line_o.stop < `WALK.act_line_o.used;
  `POINT(window__padding_on_the_left, has_bytes && pads_left)
  `POINT(window__padding_on_the_right, has_bytes && pads_right)
  `POINT(window__padding_on_both_sides, has_bytes && pads_left && pads_right)
  `POINT(window__padding_above, `WALK.acts_1 && `WALK.row_1[31])
  `POINT(window__padding_below, `WALK.acts_1 && !`WALK.row_1[31] && `WALK.row_1 >= 32'(compute.instr_i.y_limit))
  `POINT(window__taps_both_ways, `WALK.step && `WALK.kx_q != 0 && `WALK.ky_q != 0)
  `POINT(window__gemm_reads_both_halves, &depthwise.matrix_halves)
  `POINT(window__depthwise_reads_both_halves, &depthwise.halves)

  `DEPTHWISE(depthwise__overwrites, OP_DEPTHWISE, !depthwise.instr_i.accumulate)
  `DEPTHWISE(depthwise__accumulates, OP_DEPTHWISE, depthwise.instr_i.accumulate)
  `DEPTHWISE(depthwise__sum_overwrites, OP_SUM, !depthwise.instr_i.accumulate)
  `DEPTHWISE(depthwise__sum_accumulates, OP_SUM, depthwise.instr_i.accumulate)
  `DEPTHWISE(depthwise__max_overwrites, OP_MAX, !depthwise.instr_i.accumulate)
  `DEPTHWISE(depthwise__max_accumulates, OP_MAX, depthwise.instr_i.accumulate)
  `DEPTHWISE(depthwise__several_groups, OP_DEPTHWISE, `LANES_WALK.channel_q != 0)
  `DEPTHWISE(depthwise__fewer_taps_than_rows, OP_DEPTHWISE, `LANES_WALK.inner_done_q)
  `POINT(depthwise__reads_beside_the_array, depthwise.act_read_o.valid && compute.act_read_o.valid)
  `POINT(depthwise__waits_for_a_half, (depthwise.halves & depthwise.matrix_halves) != 0)
  `POINT(depthwise__waits_for_weights, depthwise.weight_read.valid && compute.weight_read_o.valid)
  `POINT(depthwise__waits_for_a_bank, (depthwise.banks & compute.acc_claims_o) != 0)
  `POINT(depthwise__starts_while_it_waits, depthwise.start_i && depthwise.blocked)

  logic [31:0] written_row_q;
  always_ff @(posedge clk_i) written_row_q <= accumulators.depthwise_writes ? 32'(accumulators.depthwise_write_row) : '1;
  `POINT(accumulators__read_right_after_its_write, accumulators.depthwise_reading != 0 &&
         32'(accumulators.depthwise_row_i) == written_row_q)
  `POINT(accumulators__two_banks_at_once, accumulators.adding != 0 && accumulators.drain_read_i)
  `POINT(accumulators__two_adders_at_once, accumulators.matrix_writes && accumulators.depthwise_writes)
  `POINT(accumulators__last_row, accumulators.matrix_valid_i && &accumulators.matrix_row_i)
  `STATE(accumulators__drain_yields, QUEUE_DRAIN, STATE_CONFLICT)

  wire per_channel = drain.instr_i.per_channel;
  `DRAIN(drain__int32_to_memory, OUTPUT_INT32, !drain.for_act)
  `DRAIN(drain__byte_to_memory, OUTPUT_BYTE, !drain.for_act)
  `DRAIN(drain__table_to_memory, OUTPUT_TABLE, !drain.for_act)
  `DRAIN(drain__add_to_memory, OUTPUT_ADD, !drain.for_act)
  `DRAIN(drain__int32_to_act, OUTPUT_INT32, drain.for_act)
  `DRAIN(drain__byte_to_act, OUTPUT_BYTE, drain.for_act)
  `DRAIN(drain__table_to_act, OUTPUT_TABLE, drain.for_act)
  `DRAIN(drain__add_to_act, OUTPUT_ADD, drain.for_act)
  `DRAIN(drain__biased_int32, OUTPUT_INT32, drain.instr_i.biased)
  `DRAIN(drain__half_chunks, OUTPUT_BYTE, !drain.params_aligned && drain.channel_q != 0)
  `POINT(drain__starts_behind_int32, drain.start_i && drain.valid_q != 0)
  `POINT(drain__waits_for_room, drain.running_q && !drain.has_room)
  `POINT(drain__act_waits_for_memory, drain.head_valid && drain.head_for_act && drain.head_last && drain.memory_pending_i)
  `POINT(drain__chunk_jumps_and_straddles, write_port.combiner.chunk_q && write_port.combiner.evicts &&
         write_port.combiner.straddles)

  `DRAIN(rescale__fixed, OUTPUT_BYTE, drain.instr_i.rule == weft_pkg::RULE_FIXED && !per_channel)
  `DRAIN(rescale__float, OUTPUT_BYTE, drain.instr_i.rule == weft_pkg::RULE_FLOAT && !per_channel)
  `DRAIN(rescale__single, OUTPUT_BYTE, drain.instr_i.rule == weft_pkg::RULE_SINGLE && !per_channel)
  `DRAIN(rescale__fixed_per_channel, OUTPUT_BYTE, drain.instr_i.rule == weft_pkg::RULE_FIXED && per_channel)
  `DRAIN(rescale__float_per_channel, OUTPUT_BYTE, drain.instr_i.rule == weft_pkg::RULE_FLOAT && per_channel)
  `DRAIN(rescale__single_per_channel, OUTPUT_BYTE, drain.instr_i.rule == weft_pkg::RULE_SINGLE && per_channel)
  `DRAIN(rescale__add_fixed, OUTPUT_ADD, drain.instr_i.add_rule == weft_pkg::RULE_FIXED)
  `DRAIN(rescale__add_float, OUTPUT_ADD, drain.instr_i.add_rule == weft_pkg::RULE_FLOAT)
  `DRAIN(rescale__add_with_two_rules, OUTPUT_ADD, drain.instr_i.add_rule != drain.instr_i.rule)
  wire on_a_tie = !`LANE.overflow_5 && `LANE.fraction_5 == 1 << 24;
  // The fixed rule's second rounding sees only the bits from 31 up.
  wire on_a_second_tie = `LANE.right_4 > 31 && `LANE.product_4[62:31] << 6'd63 - `LANE.right_4 == 32'h80000000;
  `RESCALE(rescale__fixed_tie_above_zero, `LANE.fixed_q[4] && on_a_second_tie && !`LANE.negative_q[4])
  `RESCALE(rescale__fixed_tie_below_zero, `LANE.fixed_q[4] && on_a_second_tie && `LANE.negative_q[4])
  `RESCALE(rescale__float_tie_from_even, `LANE.float_q[5] && on_a_tie && !`LANE.whole_5[0])
  `RESCALE(rescale__float_tie_from_odd, `LANE.float_q[5] && on_a_tie && `LANE.whole_5[0])
  `RESCALE(rescale__single_tie, drain.instr_i.rule == weft_pkg::RULE_SINGLE && on_a_tie && !`LANE.sticky_5)
  `RESCALE(rescale__sum_too_long_for_a_float, `LANE.is_float && `LANE.value_i[31:24] inside {[1:254]} && `LANE.value_i[0])
  `RESCALE(rescale__left_shift, `LANE.shifts_left)
  `RESCALE(rescale__overflow, `LANE.overflow_5)
  `RESCALE(rescale__bounds_crossed, `LANE.low_i > `LANE.high_i)

  `POINT(bus__read_address_stalled, weft_core.m_axi_arvalid && !weft_core.m_axi_arready)
  `POINT(bus__read_data_refused, weft_core.m_axi_rvalid && !weft_core.m_axi_rready)
  `POINT(bus__gap_in_a_read_burst, read_port.in_burst_q && !weft_core.m_axi_rvalid)
  `POINT(bus__write_data_stalled, weft_core.m_axi_wvalid && !weft_core.m_axi_wready)
  `POINT(bus__write_data_before_its_address, weft_core.m_axi_awvalid && write_port.unsent_q == 0)
  `POINT(bus__most_reads_in_flight, read_port.full)
  `POINT(bus__most_writes_in_flight, write_port.launched_full)
  `POINT(bus__write_buffer_full, write_port.beats_full)
  `POINT(bus__most_bursts_closed, write_port.closed_full)
  `POINT(bus__longest_write, write_port.launch && &write_port.burst_length)

  `FAULT(fault__illegal, dispatch.fault_o, FAULT_ILLEGAL)
  `FAULT(fault__deadlock, dispatch.fault_o, FAULT_DEADLOCK)
  `FAULT(fault__token_overflow, dispatch.fault_o, FAULT_TOKEN_OVERFLOW)
  `FAULT(fault__fetch_error, dispatch.fault_o, FAULT_FETCH_ERROR)
  `FAULT(fault__load_region, load.status_o.fault, FAULT_REGION)
  `FAULT(fault__load_sram, load.status_o.fault, FAULT_SRAM)
  `FAULT(fault__compute_sram, compute.status_o.fault, FAULT_SRAM)
  `FAULT(fault__depthwise_sram, depthwise.status_o.fault, FAULT_SRAM)
  `FAULT(fault__drain_region, drain.status_o.fault, FAULT_REGION)
  `FAULT(fault__drain_sram, drain.status_o.fault, FAULT_SRAM)
  `POINT(fault__read_error, !weft_core.halt && weft_core.read_error)
  `POINT(fault__write_error, !weft_core.halt && weft_core.write_error)
  `POINT(fault__with_bursts_both_ways, !weft_core.halt && control.any_fault && !read_port.idle_o && !write_port.idle_o)

  `POINT(reset__soft_with_reads_in_flight, weft_core.abandon && !read_port.idle_o)
  `POINT(reset__soft_with_writes_in_flight, weft_core.abandon && !write_port.idle_o)
  `POINT(reset__soft_with_the_array_busy, weft_core.abandon && compute.in_array_q != 0)
  `POINT(reset__pin_with_reads_in_flight, !weft_core.rst_ni && !weft_core.halt && !read_port.idle_o)
  `POINT(reset__pin_with_writes_in_flight, !weft_core.rst_ni && !weft_core.halt && !write_port.idle_o)
  `POINT(reset__pin_with_the_array_busy, !weft_core.rst_ni && !weft_core.halt && compute.in_array_q != 0)

  `POINT(registers__address_before_data, registers.awvalid_i && !registers.wvalid_i)
  `POINT(registers__data_before_address, !registers.awvalid_i && registers.wvalid_i)
  `POINT(registers__write_response_held, registers.bvalid_o && !registers.bready_i)
  `POINT(registers__read_data_held, registers.rvalid_o && !registers.rready_i)
  `POINT(registers__start_while_busy, registers.command && registers.wdata_i[1:0] == 1)
  `POINT(registers__region_written_while_busy, registers.write_ready_o && registers.write_address[11:7] == 1)
endmodule

bind weft_core weft_points #(.N(N), .BUS_BYTES(BUS_BYTES)) points (.clk_i);

// A core with no vector unit reaches none of these.
module weft_vector_points (
    input logic clk_i
);
  `define ISSUE(name, condition) `POINT(name, weft_vector.move && sequencer.ends_step && (condition))
  `define VECTOR_LANE weft_vector.lanes[0].lane
  `define FLOAT(name, stage, condition) \
    `POINT(name, `VECTOR_LANE.enables_i[stage] && `VECTOR_LANE.functions_i[6*stage+:6] <= weft_pkg::FUNCTION_MULTIPLY && (condition))

  `ISSUE(vector__loop_of_one_step, sequencer.repeats && sequencer.step_q.opens)
  `ISSUE(vector__loop_of_several_steps, sequencer.repeats && sequencer.was_open_q)
  `ISSUE(vector__fewer_lanes_at_last, sequencer.slot_0.active < weft_vector.instr_i.lanes)
  `ISSUE(vector__short_group_after_a_full_one, sequencer.first_row_q != 0 && !sequencer.has_row_o)
  `ISSUE(vector__last_step_of_the_sram, sequencer.place_q == 10'(weft_pkg::BODY_STEPS - 1))
  `ISSUE(vector__broadcast_and_store, sequencer.slot_0.reads && sequencer.step_q.broadcast && sequencer.step_q.stores)
  `POINT(vector__read_waits_for_an_adder, (weft_vector.read_claim_o & weft_vector.adding_i) != 0)
  `POINT(vector__store_waits_for_an_adder, (weft_vector.store_bank & weft_vector.added_i) != 0)
  `POINT(vector__lookup_waits_for_a_drain, weft_vector.looks_up && weft_vector.tables_taken_i)
  `POINT(vector__read_waits_for_its_store, weft_vector.write_o && weft_vector.reads &&
         weft_vector.read_row_o == weft_vector.write_row_o)
  `POINT(vector__held_with_words_in_hand, weft_vector.held && weft_vector.memory.fresh_q)
  `POINT(vector__held_with_entries_in_hand, weft_vector.held && weft_vector.tables.fresh_q)
  `POINT(vector__drain_yields, drain.running_q && weft_vector.read_claim_o[accumulators.drain_bank])
  `POINT(vector__load_yields, filler.wants && !filler.writes)
  `POINT(vector__beat_reaches_two_rows, filler.writes && filler.resumes_q)
  `POINT(vector__beat_ends_no_word, filler.beat_i.valid && !filler.wants)
  `FLOAT(vector__nan, 5, `VECTOR_LANE.nan_5)
  `FLOAT(vector__infinity, 5, `VECTOR_LANE.huge_5 && !`VECTOR_LANE.nan_5)
  `FLOAT(vector__subnormal, 5, `VECTOR_LANE.bits_5[30:23] == 0 && `VECTOR_LANE.bits_5[22:0] != 0)
  `FLOAT(vector__cancels, 3, `VECTOR_LANE.subtracts_3 && `VECTOR_LANE.sum_3 == 0)
  `FAULT(fault__vector_illegal, weft_vector.fault, FAULT_ILLEGAL)
  `FAULT(fault__vector_sram, weft_vector.fault, FAULT_SRAM)
endmodule

bind weft_vector weft_vector_points points (.clk_i);
