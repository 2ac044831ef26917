// The functional points of the test plan in docs/signoff.md. A name is its feature, two underscores and the case.
// They are bound into the core from outside, so the Verilog that is signed off holds none of this.
`define POINT(name, condition) name: cover property (@(posedge clk_i) weft_core.busy && (condition));
`define STATE(name, queue, state) \
  `POINT(name, weft_core.trace_state_o[3*weft_pkg::queue+:3] == weft_pkg::state)
`define LOAD(name, sram) `POINT(name, weft_core.load_beat && weft_core.beat_sram == weft_pkg::sram)
`define COMPUTE(name, opcode, condition) \
  `POINT(name, compute.window.finishes && compute.opcode_i == weft_pkg::opcode && (condition))
`define DRAIN(name, result, condition) \
  `POINT(name, drain.issue && drain.last && drain.pipeline.kind == weft_pkg::result && (condition))
`define RESCALE(name, condition) `POINT(name, drain.pipeline.valid_q == 17'hff && (condition))
`define LANE drain.pipeline.lanes[0].rescale
`define FAULT(name, unit, cause) `POINT(name, !weft_core.halt && weft_core.unit == weft_pkg::cause)

module weft_points #(
    parameter integer N         = 16,
    parameter integer BUS_BYTES = 16
) (
    input logic clk_i
);
  `POINT(fetch__ahead_as_far_as_it_may, fetch.fifo.count_q == 4'(weft_pkg::FETCH_DEPTH))
  `POINT(fetch__short_burst, fetch.grant_i && fetch.burst_q < 8'(weft_pkg::FETCH_BURST))
  `POINT(fetch__before_a_load, fetch.grant_i && load.request_o)
  `POINT(fetch__above_2_gib, fetch.grant_i && fetch.address_o[31])

  `POINT(queues__load_full, dispatch.queue_q[0] && dispatch.full_i[0])
  `POINT(queues__compute_full, dispatch.queue_q[1] && dispatch.full_i[1])
  `POINT(queues__drain_full, dispatch.queue_q[2] && dispatch.full_i[2])
  `POINT(queues__most_loads_started, weft_core.queues[0].queue.started_full)
  `POINT(queues__most_drains_started, weft_core.queues[2].queue.started_full)
  `POINT(queues__all_run, weft_core.trace_state_o == {3{weft_pkg::STATE_RUN}})
  `POINT(queues__two_retire_at_once, $countones(weft_core.trace_retire_o) == 2)

  `POINT(tokens__takes_two, dispatch.pop_o && $countones(dispatch.take) == 2)
  `POINT(tokens__gives_two, dispatch.pop_o && $countones(dispatch.give) == 2)
  `POINT(tokens__at_the_limit, weft_core.queues[2].queue.tokens[0].count_q == 9'(weft_pkg::TOKEN_LIMIT))
  `POINT(tokens__given_as_one_is_taken, (weft_core.queues[1].queue.given_i & weft_core.queues[1].queue.taken) != 0)
  `STATE(tokens__load_waits_for_compute, QUEUE_LOAD, STATE_WAIT_COMPUTE)
  `STATE(tokens__load_waits_for_drain, QUEUE_LOAD, STATE_WAIT_DRAIN)
  `STATE(tokens__compute_waits_for_load, QUEUE_COMPUTE, STATE_WAIT_LOAD)
  `STATE(tokens__compute_waits_for_drain, QUEUE_COMPUTE, STATE_WAIT_DRAIN)
  `STATE(tokens__drain_waits_for_load, QUEUE_DRAIN, STATE_WAIT_LOAD)
  `STATE(tokens__drain_waits_for_compute, QUEUE_DRAIN, STATE_WAIT_COMPUTE)

  `LOAD(load__act, SRAM_ACT)
  `LOAD(load__weight, SRAM_WEIGHT)
  `LOAD(load__side, SRAM_SIDE)
  `LOAD(load__bias, SRAM_BIAS)
  `LOAD(load__multiplier, SRAM_MULTIPLIER)
  `LOAD(load__shift, SRAM_SHIFT)
  `LOAD(load__table, SRAM_TABLE)
  `POINT(load__inside_one_beat, weft_core.load_beat && weft_core.beat_first != 0 && weft_core.beat_end < 8'(BUS_BYTES))
  `POINT(load__rows_and_planes, load.checking_q && load.rows_q > 1 && load.planes_q > 1)
  `POINT(load__backwards, load.checking_q && load.rows_q > 1 && $signed(load.instr_i[`WEFT_LOAD_ROW_STRIDE]) < 0)
  `POINT(load__offset_above_2_gib, load.grant_i && load.last_o && load.row_offset_q[31] && load.size_q[31])
  `POINT(load__row_across_4_kib, load.grant_i && !load.row_ends && load.address_o[11:0] + 12'(load.bytes_o) == '0)
  `STATE(load__yields_to_a_drain, QUEUE_LOAD, STATE_CONFLICT)

  wire accumulates = compute.instr_i[`WEFT_COMPUTE_ACCUMULATE], by_row = compute.window.by_row;
  wire [1:0] unsigned_operands = {
    compute.instr_i[`WEFT_COMPUTE_ACT_UNSIGNED], compute.instr_i[`WEFT_COMPUTE_WEIGHT_UNSIGNED]
  };
  `COMPUTE(gemm__overwrites, OP_GEMM, !by_row && !accumulates)
  `COMPUTE(gemm__accumulates, OP_GEMM, !by_row && accumulates)
  `COMPUTE(gemm__by_row_overwrites, OP_GEMM, by_row && !accumulates)
  `COMPUTE(gemm__by_row_accumulates, OP_GEMM, by_row && accumulates)
  `COMPUTE(gemm__int8_by_int8, OP_GEMM, unsigned_operands == 0)
  `COMPUTE(gemm__int8_by_uint8, OP_GEMM, unsigned_operands == 1)
  `COMPUTE(gemm__uint8_by_int8, OP_GEMM, unsigned_operands == 2)
  `COMPUTE(gemm__uint8_by_uint8, OP_GEMM, unsigned_operands == 3)
  `COMPUTE(gemm__fewer_pixels_than_rows, OP_GEMM, compute.window.inner_done_q)
  `COMPUTE(gemm__more_pixels_than_rows, OP_GEMM, compute.window.slot_q == 6'(N))
  `COMPUTE(gemm__full_tile, OP_GEMM, compute.window.depth_lanes == 8'(N) && compute.window.channel_lanes == 8'(N))
  `COMPUTE(gemm__one_cell_after_full_tiles, OP_GEMM, compute.window.depth_lanes == 1 &&
           compute.window.channel_lanes == 1 && compute.window.depth_q != 0 && compute.window.channel_q != 0)
  `POINT(gemm__both_layouts_in_the_array, (compute.array.load & compute.array.by_row_q) != 0 &&
         (compute.array.load & ~compute.array.by_row_q) != 0)
  `POINT(gemm__largest_product, compute.array.open_i && compute.acts[8:0] == 256 && compute.weights[8:0] == 256)

  wire has_acts = compute.acts_q[5], has_bytes = compute.first_5 < compute.end_5;
  `POINT(window__padding_on_the_left, has_acts && has_bytes && compute.first_5 != 0)
  `POINT(window__padding_on_the_right, has_acts && has_bytes && compute.end_5 < compute.act_lanes_5)
  `POINT(window__padding_on_both_sides, has_acts && has_bytes && compute.first_5 != 0 &&
         compute.end_5 < compute.act_lanes_5)
  `POINT(window__padding_above, compute.act_valid && compute.row[31])
  `POINT(window__padding_below, compute.act_valid && $signed(compute.row) >= 32'(compute.instr_i[`WEFT_COMPUTE_Y_LIMIT]) &&
         !compute.row[31])
  `POINT(window__taps_both_ways, compute.window.step && compute.window.kx_q != 0 && compute.window.ky_q != 0)

  `COMPUTE(vector__depthwise_overwrites, OP_DEPTHWISE, !accumulates)
  `COMPUTE(vector__depthwise_accumulates, OP_DEPTHWISE, accumulates)
  `COMPUTE(vector__sum_overwrites, OP_SUM, !accumulates)
  `COMPUTE(vector__sum_accumulates, OP_SUM, accumulates)
  `COMPUTE(vector__max_overwrites, OP_MAX, !accumulates)
  `COMPUTE(vector__max_accumulates, OP_MAX, accumulates)
  `COMPUTE(vector__several_groups, OP_DEPTHWISE, compute.window.channel_q != 0)
  `COMPUTE(vector__fewer_taps_than_rows, OP_DEPTHWISE, compute.window.inner_done_q)
  `POINT(vector__waits_for_the_array, !compute.idle_o && !compute.window.step && compute.array_busy)

  logic [31:0] written_row_q;
  always_ff @(posedge clk_i) begin
    written_row_q <= accumulators.write_valid_q ? 32'({accumulators.write_bank_q, accumulators.write_row_q}) : '1;
  end
  `POINT(accumulators__read_right_after_its_write, accumulators.reads && 32'(accumulators.row_i) == written_row_q)
  `POINT(accumulators__two_banks_at_once, accumulators.reads && accumulators.read_i)
  `POINT(accumulators__last_row, accumulators.valid_i && &accumulators.row_i)
  `STATE(accumulators__drain_yields, QUEUE_DRAIN, STATE_CONFLICT)

  wire per_channel = drain.instr_i[`WEFT_DRAIN_PER_CHANNEL];
  `DRAIN(drain__int32_to_memory, OUTPUT_INT32, !drain.for_act)
  `DRAIN(drain__byte_to_memory, OUTPUT_BYTE, !drain.for_act)
  `DRAIN(drain__table_to_memory, OUTPUT_TABLE, !drain.for_act)
  `DRAIN(drain__add_to_memory, OUTPUT_ADD, !drain.for_act)
  `DRAIN(drain__int32_to_act, OUTPUT_INT32, drain.for_act)
  `DRAIN(drain__byte_to_act, OUTPUT_BYTE, drain.for_act)
  `DRAIN(drain__table_to_act, OUTPUT_TABLE, drain.for_act)
  `DRAIN(drain__add_to_act, OUTPUT_ADD, drain.for_act)
  `DRAIN(drain__biased_int32, OUTPUT_INT32, drain.instr_i[`WEFT_DRAIN_BIASED])
  `POINT(drain__waits_for_room, drain.running_q && !drain.has_room)
  `POINT(drain__act_waits_for_memory, drain.head_valid && drain.head_for_act && drain.head_last && drain.writes_pending_i)
  `POINT(drain__chunk_jumps_and_straddles, write_port.combiner.chunk_q && write_port.combiner.evicts &&
         write_port.combiner.straddles)

  `DRAIN(rescale__fixed, OUTPUT_BYTE, !`LANE.float_i && !per_channel)
  `DRAIN(rescale__float, OUTPUT_BYTE, `LANE.float_i && !per_channel)
  `DRAIN(rescale__fixed_per_channel, OUTPUT_BYTE, !`LANE.float_i && per_channel)
  `DRAIN(rescale__float_per_channel, OUTPUT_BYTE, `LANE.float_i && per_channel)
  `DRAIN(rescale__add_fixed, OUTPUT_ADD, drain.instr_i[`WEFT_DRAIN_ADD_RULE] == weft_pkg::RULE_FIXED)
  `DRAIN(rescale__add_float, OUTPUT_ADD, drain.instr_i[`WEFT_DRAIN_ADD_RULE] == weft_pkg::RULE_FLOAT)
  wire on_a_tie = !`LANE.overflow_5 && `LANE.fraction_5 == 1 << 24;
  // The fixed rule's second rounding sees only the bits from 31 up.
  wire on_a_second_tie = `LANE.right_4 > 31 && `LANE.product_4[62:31] << 6'd63 - `LANE.right_4 == 32'h80000000;
  `RESCALE(rescale__fixed_tie_above_zero, !`LANE.float_i && on_a_second_tie && !`LANE.negative_4)
  `RESCALE(rescale__fixed_tie_below_zero, !`LANE.float_i && on_a_second_tie && `LANE.negative_4)
  `RESCALE(rescale__float_tie_from_even, `LANE.float_i && on_a_tie && !`LANE.whole_5[0])
  `RESCALE(rescale__float_tie_from_odd, `LANE.float_i && on_a_tie && `LANE.whole_5[0])
  `RESCALE(rescale__sum_too_long_for_a_float, `LANE.float_i && `LANE.magnitude_1[31:24] != 0 && `LANE.magnitude_1[0])
  `RESCALE(rescale__left_shift, !`LANE.float_i && `LANE.shift_i > 0)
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

  `FAULT(fault__illegal, dispatch_fault, FAULT_ILLEGAL)
  `FAULT(fault__deadlock, dispatch_fault, FAULT_DEADLOCK)
  `FAULT(fault__token_overflow, dispatch_fault, FAULT_TOKEN_OVERFLOW)
  `FAULT(fault__fetch_error, dispatch_fault, FAULT_FETCH_ERROR)
  `FAULT(fault__load_region, load_fault, FAULT_REGION)
  `FAULT(fault__load_sram, load_fault, FAULT_SRAM)
  `FAULT(fault__compute_sram, compute_fault, FAULT_SRAM)
  `FAULT(fault__drain_region, drain_fault, FAULT_REGION)
  `FAULT(fault__drain_sram, drain_fault, FAULT_SRAM)
  `POINT(fault__read_error, !weft_core.halt && weft_core.read_error)
  `POINT(fault__write_error, !weft_core.halt && weft_core.write_error)
  `POINT(fault__with_bursts_both_ways, !weft_core.halt && control.any_fault && !read_port.idle_o && !write_port.idle_o)

  `POINT(reset__soft_with_reads_in_flight, weft_core.abandon && !read_port.idle_o)
  `POINT(reset__soft_with_writes_in_flight, weft_core.abandon && !write_port.idle_o)
  `POINT(reset__soft_with_the_array_busy, weft_core.abandon && compute.array_busy)
  `POINT(reset__pin_with_reads_in_flight, !weft_core.rst_ni && !weft_core.halt && !read_port.idle_o)
  `POINT(reset__pin_with_writes_in_flight, !weft_core.rst_ni && !weft_core.halt && !write_port.idle_o)
  `POINT(reset__pin_with_the_array_busy, !weft_core.rst_ni && !weft_core.halt && compute.array_busy)

  `POINT(registers__address_before_data, registers.awvalid_i && !registers.wvalid_i)
  `POINT(registers__data_before_address, !registers.awvalid_i && registers.wvalid_i)
  `POINT(registers__write_response_held, registers.bvalid_o && !registers.bready_i)
  `POINT(registers__read_data_held, registers.rvalid_o && !registers.rready_i)
  `POINT(registers__start_while_busy, registers.command && registers.wdata_i[1:0] == 1)
  `POINT(registers__region_written_while_busy, registers.write_ready_o && registers.write_address[11:7] == 1)
endmodule

bind weft_core weft_points #(.N(N), .BUS_BYTES(BUS_BYTES)) points (.clk_i);
