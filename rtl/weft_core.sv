// The Weft core. Instructions are fetched from memory and dealt to three queues that run side by side:
//
//   read port -> load -> SRAMs -> compute -> accumulators -> drain -> write port
//
// One clock; the reset is synchronous. No output depends combinationally on an input.
module weft_core #(
    parameter integer ARRAY_SIZE     = weft_pkg::DEFAULT_ARRAY_SIZE,
    parameter integer BUS_BYTES      = weft_pkg::DEFAULT_BUS_BYTES,
    parameter integer ACT_KIB        = weft_pkg::DEFAULT_ACT_KIB,
    parameter integer WEIGHT_KIB     = weft_pkg::DEFAULT_WEIGHT_KIB,
    parameter integer ACC_KIB        = weft_pkg::DEFAULT_ACC_KIB,
    parameter integer SIDE_KIB       = weft_pkg::DEFAULT_SIDE_KIB,
    parameter integer PARAM_CHANNELS = weft_pkg::DEFAULT_PARAM_CHANNELS
) (
    input  logic clk_i,
    input  logic rst_ni,
    output logic irq_o,

    // AXI4-Lite slave: the registers
    input  logic [11:0] s_axil_awaddr,
    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic [31:0] s_axil_wdata,
    input  logic [ 3:0] s_axil_wstrb,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    output logic [ 1:0] s_axil_bresp,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    input  logic [11:0] s_axil_araddr,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    output logic [31:0] s_axil_rdata,
    output logic [ 1:0] s_axil_rresp,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,

    // AXI4 master: aligned, full-width INCR bursts, all with ID 0
    output logic                   m_axi_arid,
    output logic [           31:0] m_axi_araddr,
    output logic [            7:0] m_axi_arlen,
    output logic [            2:0] m_axi_arsize,
    output logic [            1:0] m_axi_arburst,
    output logic                   m_axi_arvalid,
    input  logic                   m_axi_arready,
    input  logic                   m_axi_rid,
    input  logic [8*BUS_BYTES-1:0] m_axi_rdata,
    input  logic [            1:0] m_axi_rresp,
    input  logic                   m_axi_rlast,
    input  logic                   m_axi_rvalid,
    output logic                   m_axi_rready,
    output logic                   m_axi_awid,
    output logic [           31:0] m_axi_awaddr,
    output logic [            7:0] m_axi_awlen,
    output logic [            2:0] m_axi_awsize,
    output logic [            1:0] m_axi_awburst,
    output logic                   m_axi_awvalid,
    input  logic                   m_axi_awready,
    output logic [8*BUS_BYTES-1:0] m_axi_wdata,
    output logic [  BUS_BYTES-1:0] m_axi_wstrb,
    output logic                   m_axi_wlast,
    output logic                   m_axi_wvalid,
    input  logic                   m_axi_wready,
    input  logic                   m_axi_bid,
    input  logic [            1:0] m_axi_bresp,
    input  logic                   m_axi_bvalid,
    output logic                   m_axi_bready,

    // Trace, which may be left open. Each signal has one field a queue, queue 0 lowest. A retire bit rises at the
    // very edge that lands the instruction's last SRAM write. An index and a layer count only beside their pulse.
    output logic [ 8:0] trace_state_o,
    output logic [ 2:0] trace_start_o,
    output logic [71:0] trace_start_index_o,
    output logic [47:0] trace_start_layer_o,
    output logic [ 2:0] trace_retire_o,
    output logic [71:0] trace_retire_index_o,
    output logic [47:0] trace_retire_layer_o
);
  localparam integer N = ARRAY_SIZE;
  localparam integer WORD_BYTES = N > BUS_BYTES ? N : BUS_BYTES;
  localparam integer VECTOR_LANES = weft_pkg::VECTOR_BLOCKS * N;
  localparam integer ACC_ROWS = ACC_KIB * 1024 / (4 * N);
  localparam integer LOAD = 32'(weft_pkg::QUEUE_LOAD);
  localparam integer COMPUTE = 32'(weft_pkg::QUEUE_COMPUTE);
  localparam integer DRAIN = 32'(weft_pkg::QUEUE_DRAIN);

  // There is no such module, so an illegal parameter stops every tool with this name.
  if (!`WEFT_PARAMETERS_LEGAL) begin : illegal
    weft_parameter_is_out_of_range stop ();
  end

  assign m_axi_arid = 1'b0;
  assign m_axi_awid = 1'b0;
  assign m_axi_arsize = 3'($clog2(BUS_BYTES));
  assign m_axi_awsize = 3'($clog2(BUS_BYTES));
  assign m_axi_arburst = 2'b01;
  assign m_axi_awburst = 2'b01;
  assign m_axi_bready = 1'b1;
  assign s_axil_bresp = 2'b00;
  assign s_axil_rresp = 2'b00;
  wire unused_inputs = ^{m_axi_rid, m_axi_bid, m_axi_rresp[0], m_axi_bresp[0], s_axil_awaddr[1:0], s_axil_araddr[1:0]};

  // Control

  logic start, abandon, busy, done, faulted, clear, halt, read_idle, write_idle;
  logic [1:0] acknowledge;
  logic [3:0] fault_cause, dispatch_fault, load_fault, compute_fault, drain_fault;
  logic [23:0] fault_index, dispatch_index, compute_fault_index, program_count;
  logic [71:0] oldest_index;
  logic [25:0] program_base;
  logic [weft_pkg::REGIONS-1:0] region_writable;
  logic [32*weft_pkg::REGIONS-1:0] region_bases, region_sizes;
  logic [31:0] counter_word;
  logic [10:0] macs;
  logic [7:0] bytes_loaded, bytes_stored;
  logic read_error, write_error;

  weft_registers #(.PARAMETERS(`WEFT_PARAMETER_WORDS)) registers (
      .clk_i, .rst_ni,
      .awaddr_i(s_axil_awaddr[11:2]), .awvalid_i(s_axil_awvalid), .wdata_i(s_axil_wdata), .wstrb_i(s_axil_wstrb),
      .wvalid_i(s_axil_wvalid), .write_ready_o(s_axil_awready), .bvalid_o(s_axil_bvalid), .bready_i(s_axil_bready),
      .araddr_i(s_axil_araddr[11:2]), .arvalid_i(s_axil_arvalid), .arready_o(s_axil_arready), .rdata_o(s_axil_rdata),
      .rvalid_o(s_axil_rvalid), .rready_i(s_axil_rready),
      .start_o(start), .abandon_o(abandon), .acknowledge_o(acknowledge), .busy_i(busy), .done_i(done),
      .faulted_i(faulted), .fault_cause_i(fault_cause), .fault_index_i(fault_index), .counter_word_i(counter_word),
      .program_base_o(program_base), .program_count_o(program_count), .region_writable_o(region_writable),
      .region_bases_o(region_bases), .region_sizes_o(region_sizes)
  );
  assign s_axil_wready = s_axil_awready;

  weft_control control (
      .clk_i, .rst_ni, .irq_o,
      .start_i(start), .abandon_i(abandon), .acknowledge_i(acknowledge), .program_count_i(program_count),
      .retire_i(trace_retire_o), .bus_idle_i(read_idle && write_idle),
      .dispatch_fault_i(dispatch_fault), .dispatch_index_i(dispatch_index),
      .load_fault_i(load_fault), .load_index_i(trace_start_index_o[24*LOAD+:24]),
      .compute_fault_i(compute_fault), .compute_index_i(compute_fault_index),
      .drain_fault_i(drain_fault), .drain_index_i(trace_start_index_o[24*DRAIN+:24]),
      .read_error_i(read_error), .read_index_i(oldest_index[24*LOAD+:24]),
      .write_error_i(write_error), .write_index_i(oldest_index[24*DRAIN+:24]),
      .busy_o(busy), .done_o(done), .faulted_o(faulted), .fault_cause_o(fault_cause), .fault_index_o(fault_index),
      .halt_o(halt), .clear_o(clear)
  );
  wire unused_oldest_compute = ^oldest_index[24*COMPUTE+:24];

  weft_counters counters (
      .clk_i, .zero_i(start || !rst_ni), .busy_i(busy), .macs_i(macs), .bytes_loaded_i(bytes_loaded),
      .bytes_stored_i(bytes_stored), .states_i(trace_state_o),
      .read_i(s_axil_arvalid), .address_i(s_axil_araddr[11:2]), .word_o(counter_word)
  );

  // Fetch, dispatch and the queues

  logic fetch_request, fetch_grant, fetch_beat, beat_error, fetched_valid, fetched_error, fetched_pop;
  logic [31:0] fetch_address;
  logic [7:0] fetch_length;
  logic [8*BUS_BYTES-1:0] beat_data;
  logic [8*weft_pkg::INSTR_BYTES-1:0] fetched;
  logic [2:0] queue_push, queue_full, unit_idle, unit_retire;
  logic [8:0] unit_state, gives;
  logic [11:0] opcodes;
  logic [weft_pkg::LOAD_BITS-1:weft_pkg::HEADER_BITS] load_instr;
  logic [weft_pkg::COMPUTE_BITS-1:weft_pkg::HEADER_BITS] compute_instr;
  logic [weft_pkg::DRAIN_BITS-1:weft_pkg::HEADER_BITS] drain_instr;

  weft_fetch #(.BUS_BYTES(BUS_BYTES)) fetch (
      .clk_i, .clear_i(clear), .program_base_i(program_base), .program_count_i(program_count),
      .request_o(fetch_request), .address_o(fetch_address), .length_o(fetch_length), .grant_i(fetch_grant),
      .beat_i(fetch_beat), .beat_data_i(beat_data), .beat_error_i(beat_error),
      .valid_o(fetched_valid), .instr_o(fetched), .error_o(fetched_error), .pop_i(fetched_pop)
  );

  weft_dispatch dispatch (
      .clk_i, .clear_i(clear), .valid_i(fetched_valid), .instr_i(fetched), .error_i(fetched_error), .pop_o(fetched_pop),
      .full_i(queue_full), .push_o(queue_push), .index_o(dispatch_index), .fault_o(dispatch_fault)
  );

  for (genvar q = 0; q < weft_pkg::QUEUE_COUNT; q = q + 1) begin : queues
    localparam integer BITS =
        q == LOAD ? weft_pkg::LOAD_BITS : q == COMPUTE ? weft_pkg::COMPUTE_BITS : weft_pkg::DRAIN_BITS;
    logic [BITS-1:weft_pkg::HEADER_BITS] instr;

    weft_queue #(.BITS(BITS)) queue (
        .clk_i, .clear_i(clear), .halt_i(halt),
        .push_i(queue_push[q]), .instr_i(fetched[BITS-1:0]), .index_i(dispatch_index), .full_o(queue_full[q]),
        .given_i({gives[6+q], gives[3+q], gives[q]}), .give_o(gives[3*q+:3]),
        .unit_idle_i(unit_idle[q]), .unit_state_i(unit_state[3*q+:3]), .unit_retire_i(unit_retire[q]),
        .start_o(trace_start_o[q]), .instr_o(instr), .opcode_o(opcodes[4*q+:4]),
        .index_o(trace_start_index_o[24*q+:24]), .layer_o(trace_start_layer_o[16*q+:16]),
        .oldest_index_o(oldest_index[24*q+:24]), .state_o(trace_state_o[3*q+:3]), .retire_o(trace_retire_o[q]),
        .retire_index_o(trace_retire_index_o[24*q+:24]), .retire_layer_o(trace_retire_layer_o[16*q+:16])
    );
  end
  assign load_instr = queues[0].instr;
  assign compute_instr = queues[1].instr;
  assign drain_instr = queues[2].instr;
  wire unused_single_opcodes = ^{opcodes[4*LOAD+:4], opcodes[4*DRAIN+:4]};

  // Load

  logic load_request, load_grant, load_last, load_beat, load_blocked, loads_in_flight, drain_writes_act;
  logic [31:0] load_address, load_sram_address, beat_address, chunk_address;
  logic [10:0] load_bytes;
  logic [2:0] beat_sram;
  logic [7:0] beat_first, beat_end, chunk_bytes;
  logic [8*BUS_BYTES-1:0] chunk_data;

  weft_load #(
      .BUS_BYTES(BUS_BYTES), .ACT_KIB(ACT_KIB), .WEIGHT_KIB(WEIGHT_KIB), .SIDE_KIB(SIDE_KIB),
      .PARAM_CHANNELS(PARAM_CHANNELS)
  ) load (
      .clk_i, .clear_i(clear), .start_i(trace_start_o[LOAD]), .instr_i(load_instr), .idle_o(unit_idle[LOAD]),
      .fault_o(load_fault), .region_bases_i(region_bases), .region_sizes_i(region_sizes),
      .request_o(load_request), .address_o(load_address), .bytes_o(load_bytes), .sram_address_o(load_sram_address),
      .last_o(load_last), .grant_i(load_grant)
  );

  weft_read_port #(.BUS_BYTES(BUS_BYTES)) read_port (
      .clk_i, .clear_i(clear), .halt_i(halt), .idle_o(read_idle),
      .fetch_request_i(fetch_request), .fetch_address_i(fetch_address), .fetch_length_i(fetch_length),
      .fetch_grant_o(fetch_grant),
      .load_request_i(load_request), .load_address_i(load_address), .load_bytes_i(load_bytes),
      .load_sram_i(load_instr[`WEFT_LOAD_SRAM]), .load_sram_address_i(load_sram_address), .load_last_i(load_last),
      .load_grant_o(load_grant), .loads_in_flight_o(loads_in_flight),
      .araddr_o(m_axi_araddr), .arlen_o(m_axi_arlen), .arvalid_o(m_axi_arvalid), .arready_i(m_axi_arready),
      .rdata_i(m_axi_rdata), .rerror_i(m_axi_rresp[1]), .rlast_i(m_axi_rlast), .rvalid_i(m_axi_rvalid),
      .rready_o(m_axi_rready),
      .act_taken_i(drain_writes_act), .blocked_o(load_blocked), .fetch_beat_o(fetch_beat), .load_beat_o(load_beat),
      .beat_data_o(beat_data), .beat_error_o(beat_error), .beat_sram_o(beat_sram), .beat_address_o(beat_address),
      .beat_first_o(beat_first), .beat_end_o(beat_end), .retire_o(unit_retire[LOAD]), .error_o(read_error)
  );

  assign bytes_loaded = load_beat ? beat_end - beat_first : 8'd0;
  assign unit_state[3*LOAD+:3] =
      load_beat ? weft_pkg::STATE_RUN :
      load_blocked ? weft_pkg::STATE_CONFLICT :
      loads_in_flight || load_request ? weft_pkg::STATE_MEMORY :
      unit_idle[LOAD] ? weft_pkg::STATE_IDLE : weft_pkg::STATE_PIPELINE;

  // Compute

  logic act_read, act_overrun, weight_read, weight_overrun;
  logic [31:0] act_address, weight_address;
  logic [7:0] act_first, act_end, weight_end;
  logic [8*VECTOR_LANES-1:0] act_bytes, weight_bytes;
  logic sums_valid, sums_accumulate, sums_last, acc_read, acc_conflict;
  logic [$clog2(ACC_ROWS)-1:0] sums_row, acc_row;
  logic [32*N-1:0] sums, acc_sums;

  weft_scratchpad #(
      .BYTES(ACT_KIB * 1024), .WORD_BYTES(WORD_BYTES), .WRITE_BYTES(BUS_BYTES), .READ_BYTES(VECTOR_LANES)
  ) act_sram (
      .clk_i, .write_i(drain_writes_act || (load_beat && beat_sram == weft_pkg::SRAM_ACT)),
      .write_address_i(drain_writes_act ? chunk_address : beat_address),
      .write_first_i(drain_writes_act ? 8'd0 : beat_first), .write_end_i(drain_writes_act ? chunk_bytes : beat_end),
      .write_data_i(drain_writes_act ? chunk_data : beat_data),
      .read_i(act_read), .read_address_i(act_address), .read_first_i(act_first), .read_end_i(act_end),
      .read_overrun_o(act_overrun), .read_data_o(act_bytes)
  );

  weft_scratchpad #(
      .BYTES(WEIGHT_KIB * 1024), .WORD_BYTES(WORD_BYTES), .WRITE_BYTES(BUS_BYTES), .READ_BYTES(VECTOR_LANES)
  ) weight_sram (
      .clk_i, .write_i(load_beat && beat_sram == weft_pkg::SRAM_WEIGHT), .write_address_i(beat_address),
      .write_first_i(beat_first), .write_end_i(beat_end), .write_data_i(beat_data),
      .read_i(weight_read), .read_address_i(weight_address), .read_first_i(8'd0), .read_end_i(weight_end),
      .read_overrun_o(weight_overrun), .read_data_o(weight_bytes)
  );

  weft_compute #(.N(N), .ACC_ROWS(ACC_ROWS)) compute (
      .clk_i, .clear_i(clear), .start_i(trace_start_o[COMPUTE]), .opcode_i(opcodes[4*COMPUTE+:4]),
      .instr_i(compute_instr), .index_i(trace_start_index_o[24*COMPUTE+:24]), .idle_o(unit_idle[COMPUTE]),
      .state_o(unit_state[3*COMPUTE+:3]), .fault_o(compute_fault), .fault_index_o(compute_fault_index), .macs_o(macs),
      .act_read_o(act_read), .act_address_o(act_address), .act_first_o(act_first), .act_end_o(act_end),
      .act_overrun_i(act_overrun), .act_bytes_i(act_bytes),
      .weight_read_o(weight_read), .weight_address_o(weight_address), .weight_end_o(weight_end),
      .weight_overrun_i(weight_overrun), .weight_bytes_i(weight_bytes),
      .valid_o(sums_valid), .row_o(sums_row), .accumulate_o(sums_accumulate), .last_o(sums_last), .sums_o(sums)
  );

  weft_accumulators #(.N(N), .ROWS(ACC_ROWS)) accumulators (
      .clk_i, .clear_i(clear), .valid_i(sums_valid), .row_i(sums_row), .accumulate_i(sums_accumulate),
      .last_i(sums_last), .sums_i(sums), .retire_o(unit_retire[COMPUTE]),
      .read_i(acc_read), .read_row_i(acc_row), .conflict_o(acc_conflict), .read_sums_o(acc_sums)
  );

  // Drain

  logic chunk_valid, chunk_ready, chunk_last, write_retire, act_retire, writes_pending;

  weft_drain #(
      .N(N), .BUS_BYTES(BUS_BYTES), .ACC_ROWS(ACC_ROWS), .ACT_KIB(ACT_KIB), .SIDE_KIB(SIDE_KIB),
      .PARAM_CHANNELS(PARAM_CHANNELS)
  ) drain (
      .clk_i, .clear_i(clear), .start_i(trace_start_o[DRAIN]), .instr_i(drain_instr), .idle_o(unit_idle[DRAIN]),
      .state_o(unit_state[3*DRAIN+:3]), .fault_o(drain_fault),
      .region_bases_i(region_bases), .region_sizes_i(region_sizes), .region_writable_i(region_writable),
      .beat_i(load_beat), .beat_sram_i(beat_sram), .beat_address_i(beat_address), .beat_first_i(beat_first),
      .beat_end_i(beat_end), .beat_data_i(beat_data),
      .acc_read_o(acc_read), .acc_row_o(acc_row), .acc_conflict_i(acc_conflict), .acc_sums_i(acc_sums),
      .to_memory_o(chunk_valid), .memory_ready_i(chunk_ready), .writes_pending_i(writes_pending),
      .to_act_o(drain_writes_act), .act_retire_o(act_retire),
      .address_o(chunk_address), .bytes_o(chunk_bytes), .data_o(chunk_data), .last_o(chunk_last)
  );

  weft_write_port #(.BUS_BYTES(BUS_BYTES)) write_port (
      .clk_i, .clear_i(clear), .halt_i(halt), .idle_o(write_idle), .pending_o(writes_pending),
      .valid_i(chunk_valid), .ready_o(chunk_ready), .address_i(chunk_address), .bytes_i(chunk_bytes),
      .data_i(chunk_data), .last_i(chunk_last), .retire_o(write_retire), .error_o(write_error),
      .awaddr_o(m_axi_awaddr), .awlen_o(m_axi_awlen), .awvalid_o(m_axi_awvalid), .awready_i(m_axi_awready),
      .wdata_o(m_axi_wdata), .wstrb_o(m_axi_wstrb), .wlast_o(m_axi_wlast), .wvalid_o(m_axi_wvalid),
      .wready_i(m_axi_wready), .berror_i(m_axi_bresp[1]), .bvalid_i(m_axi_bvalid)
  );

  assign unit_retire[DRAIN] = write_retire || act_retire;
  assign bytes_stored = chunk_valid && chunk_ready ? chunk_bytes : 8'd0;
endmodule
