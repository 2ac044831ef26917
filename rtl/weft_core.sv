// The Weft core. Instructions are fetched from memory and dealt to queues, whose units run side by side:
//
//                                  .-> matrix ----.
//   read port -> load -> SRAMs ----+              +-> accumulators -> drain -> write port
//                                  '-> depthwise -'        ^ |
//                                                          vector
//
// One clock; the reset is synchronous. No output depends combinationally on an input. Between runs only the registers,
// the control and the counters have a clock, and during a run each unit, each port and the queues stop theirs while
// they have nothing to do.
`default_nettype none

module weft_core #(
    parameter integer ARRAY_SIZE     = weft_pkg::DEFAULT_ARRAY_SIZE,
    parameter integer BUS_BYTES      = weft_pkg::DEFAULT_BUS_BYTES,
    parameter integer ACT_KIB        = weft_pkg::DEFAULT_ACT_KIB,
    parameter integer WEIGHT_KIB     = weft_pkg::DEFAULT_WEIGHT_KIB,
    parameter integer ACC_KIB        = weft_pkg::DEFAULT_ACC_KIB,
    parameter integer SIDE_KIB       = weft_pkg::DEFAULT_SIDE_KIB,
    parameter integer PARAM_CHANNELS = weft_pkg::DEFAULT_PARAM_CHANNELS,
    parameter integer RESCALE_LANES  = weft_pkg::DEFAULT_RESCALE_LANES,
    parameter integer ADDRESS_BITS   = weft_pkg::DEFAULT_ADDRESS_BITS,
    parameter integer VECTOR_LANES   = weft_pkg::DEFAULT_VECTOR_LANES
) (
    input  wire clk_i,
    input  wire rst_ni,
    input  wire test_enable_i,  // opens every clock gate, for scan
    output wire irq_o,

    // AXI4-Lite slave: the registers
    /* verilator lint_off UNUSEDSIGNAL */  // the strobes, not the low address bits, choose bytes
    input  wire [11:0] s_axil_awaddr,
    input  wire [11:0] s_axil_araddr,
    /* verilator lint_on UNUSEDSIGNAL */
    input  wire        s_axil_awvalid,
    output wire        s_axil_awready,
    input  wire [31:0] s_axil_wdata,
    input  wire [ 3:0] s_axil_wstrb,
    input  wire        s_axil_wvalid,
    output wire        s_axil_wready,
    output wire [ 1:0] s_axil_bresp,
    output wire        s_axil_bvalid,
    input  wire        s_axil_bready,
    input  wire        s_axil_arvalid,
    output wire        s_axil_arready,
    output wire [31:0] s_axil_rdata,
    output wire [ 1:0] s_axil_rresp,
    output wire        s_axil_rvalid,
    input  wire        s_axil_rready,

    // AXI4 master: aligned, full-width INCR bursts of at most 16 beats, all with ID 0
    output wire                    m_axi_arid,
    output wire [ADDRESS_BITS-1:0] m_axi_araddr,
    output wire [             7:0] m_axi_arlen,
    output wire [             2:0] m_axi_arsize,
    output wire [             1:0] m_axi_arburst,
    output wire [             3:0] m_axi_arcache,
    output wire [             2:0] m_axi_arprot,
    output wire                    m_axi_arvalid,
    input  wire                    m_axi_arready,
    input  wire                    m_axi_rid,
    input  wire [ 8*BUS_BYTES-1:0] m_axi_rdata,
    input  wire [             1:0] m_axi_rresp,
    input  wire                    m_axi_rlast,
    input  wire                    m_axi_rvalid,
    output wire                    m_axi_rready,
    output wire                    m_axi_awid,
    output wire [ADDRESS_BITS-1:0] m_axi_awaddr,
    output wire [             7:0] m_axi_awlen,
    output wire [             2:0] m_axi_awsize,
    output wire [             1:0] m_axi_awburst,
    output wire [             3:0] m_axi_awcache,
    output wire [             2:0] m_axi_awprot,
    output wire                    m_axi_awvalid,
    input  wire                    m_axi_awready,
    output wire [ 8*BUS_BYTES-1:0] m_axi_wdata,
    output wire [   BUS_BYTES-1:0] m_axi_wstrb,
    output wire                    m_axi_wlast,
    output wire                    m_axi_wvalid,
    input  wire                    m_axi_wready,
    input  wire                    m_axi_bid,
    input  wire [             1:0] m_axi_bresp,
    input  wire                    m_axi_bvalid,
    output wire                    m_axi_bready,

    // Trace, which may be left open. Each signal has one field a queue, queue 0 lowest. A retire bit rises at the
    // very edge that lands the instruction's last SRAM write. An index and a layer count only beside their pulse.
    output wire [       weft_pkg::STATE_BITS*weft_pkg::QUEUE_COUNT-1:0] trace_state_o,
    output wire [                            weft_pkg::QUEUE_COUNT-1:0] trace_start_o,
    output wire [       weft_pkg::INDEX_BITS*weft_pkg::QUEUE_COUNT-1:0] trace_start_index_o,
    output wire [weft_pkg::HEADER_LAYER_BITS*weft_pkg::QUEUE_COUNT-1:0] trace_start_layer_o,
    output wire [                            weft_pkg::QUEUE_COUNT-1:0] trace_retire_o,
    output wire [       weft_pkg::INDEX_BITS*weft_pkg::QUEUE_COUNT-1:0] trace_retire_index_o,
    output wire [weft_pkg::HEADER_LAYER_BITS*weft_pkg::QUEUE_COUNT-1:0] trace_retire_layer_o
);
  localparam integer N = ARRAY_SIZE;
  localparam integer WORD_BYTES = N > BUS_BYTES ? N : BUS_BYTES;
  localparam integer DEPTHWISE_LANES = weft_pkg::DEPTHWISE_BLOCKS * N;
  // An unaligned read spans one word more than it fills.
  localparam integer WIDE_BANKS = DEPTHWISE_LANES > WORD_BYTES ? 2 * DEPTHWISE_LANES / WORD_BYTES : 2;
  localparam integer ACC_ROWS = ACC_KIB * 1024 / (4 * N);
  localparam integer USEFUL_LANES = N < BUS_BYTES ? N : BUS_BYTES;
  localparam integer DRAIN_LANES = RESCALE_LANES < USEFUL_LANES ? RESCALE_LANES : USEFUL_LANES;
  localparam integer LANES = VECTOR_LANES < N ? VECTOR_LANES : N;
  localparam integer HAS_VECTOR = LANES > 0 ? 1 : 0;
  localparam integer TABLE_COPIES = DRAIN_LANES > LANES ? DRAIN_LANES : LANES;
  localparam integer ROW_BITS = $clog2(ACC_ROWS);
  localparam integer QUEUES = weft_pkg::QUEUE_COUNT;
  localparam integer INDEX_BITS = weft_pkg::INDEX_BITS;
  localparam integer LAYER_BITS = weft_pkg::HEADER_LAYER_BITS;
  localparam integer STATE_BITS = weft_pkg::STATE_BITS;
  localparam integer FAULT_BITS = weft_pkg::FAULT_BITS;
  localparam integer LOAD = 32'(weft_pkg::QUEUE_LOAD);
  localparam integer COMPUTE = 32'(weft_pkg::QUEUE_COMPUTE);
  localparam integer DRAIN = 32'(weft_pkg::QUEUE_DRAIN);
  localparam integer DEPTHWISE = 32'(weft_pkg::QUEUE_DEPTHWISE);
  localparam integer VECTOR = 32'(weft_pkg::QUEUE_VECTOR);
  localparam [32*QUEUES-1:0] BODY_BITS = weft_pkg::QUEUE_BODY_BITS;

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
  assign s_axil_wready = s_axil_awready;
  assign s_axil_bresp = 2'b00;
  assign s_axil_rresp = 2'b00;

  // Control

  wire clk, awake, start, abandon, busy, done, faulted, clear, halt, read_idle, write_idle, read_error, write_error;
  wire [1:0] acknowledge, irq_enable;
  wire [FAULT_BITS-1:0] fault_cause, dispatch_fault;
  wire [INDEX_BITS-1:0] fault_index, dispatch_index, program_count;
  wire [FAULT_BITS*QUEUES-1:0] unit_faults;
  wire [INDEX_BITS*QUEUES-1:0] unit_fault_indexes;
  wire [INDEX_BITS-1:0] oldest_index[0:QUEUES-1];
  wire [ADDRESS_BITS-1:6] program_base;
  wire [weft_pkg::REGIONS-1:0] region_writable;
  wire [ADDRESS_BITS*weft_pkg::REGIONS-1:0] region_bases;
  wire [32*weft_pkg::REGIONS-1:0] region_sizes;
  wire [31:0] counter_word;
  wire [10:0] matrix_macs, depthwise_macs;
  wire [7:0] bytes_loaded, bytes_stored;
  weft_span_t beat;

  weft_registers #(.ADDRESS_BITS(ADDRESS_BITS), .PARAMETERS(`WEFT_PARAMETER_WORDS)) registers (
      .clk_i, .rst_ni,
      .awaddr_i(s_axil_awaddr[11:2]), .awvalid_i(s_axil_awvalid), .wdata_i(s_axil_wdata), .wstrb_i(s_axil_wstrb),
      .wvalid_i(s_axil_wvalid), .write_ready_o(s_axil_awready), .bvalid_o(s_axil_bvalid), .bready_i(s_axil_bready),
      .araddr_i(s_axil_araddr[11:2]), .arvalid_i(s_axil_arvalid), .arready_o(s_axil_arready), .rdata_o(s_axil_rdata),
      .rvalid_o(s_axil_rvalid), .rready_i(s_axil_rready),
      .start_o(start), .abandon_o(abandon), .acknowledge_o(acknowledge), .irq_enable_o(irq_enable), .busy_i(busy),
      .done_i(done), .faulted_i(faulted), .fault_cause_i(fault_cause), .fault_index_i(fault_index),
      .counter_word_i(counter_word),
      .program_base_o(program_base), .program_count_o(program_count), .region_writable_o(region_writable),
      .region_bases_o(region_bases), .region_sizes_o(region_sizes), .read_cache_o(m_axi_arcache),
      .write_cache_o(m_axi_awcache), .read_prot_o(m_axi_arprot), .write_prot_o(m_axi_awprot)
  );

  weft_control control (
      .clk_i, .rst_ni, .irq_o,
      .writing_i(s_axil_awready), .start_i(start), .abandon_i(abandon), .acknowledge_i(acknowledge),
      .irq_enable_i(irq_enable), .program_count_i(program_count), .retire_i(trace_retire_o),
      .bus_idle_i(read_idle && write_idle),
      .read_error_i(read_error), .read_index_i(oldest_index[LOAD]), .write_error_i(write_error),
      .write_index_i(oldest_index[DRAIN]), .unit_faults_i(unit_faults), .unit_indexes_i(unit_fault_indexes),
      .dispatch_fault_i(dispatch_fault), .dispatch_index_i(dispatch_index),
      .busy_o(busy), .done_o(done), .faulted_o(faulted), .fault_cause_o(fault_cause), .fault_index_o(fault_index),
      .halt_o(halt), .clear_o(clear), .awake_o(awake)
  );

  weft_counters counters (
      .clk_i, .zero_i(start || !rst_ni), .busy_i(busy), .matrix_macs_i(matrix_macs), .depthwise_macs_i(depthwise_macs),
      .loads_i(beat.valid), .bytes_loaded_i(bytes_loaded), .bytes_stored_i(bytes_stored), .states_i(trace_state_o),
      .read_i(s_axil_arvalid), .address_i(s_axil_araddr[11:2]), .word_o(counter_word)
  );

  weft_clock_gate gate (.clk_i, .enable_i(awake), .test_enable_i, .clk_o(clk));

  // Fetch, dispatch and the queues

  wire fetch_request, fetch_grant, fetch_beat, beat_error, fetched_valid, fetched_error, fetched_pop;
  wire [ADDRESS_BITS-1:0] fetch_address;
  wire [7:0] fetch_length;
  wire [8*BUS_BYTES-1:0] beat_data;
  wire [8*weft_pkg::INSTR_BYTES-1:0] fetched;
  weft_header_t header;
  wire [QUEUES-1:0] queue_push, queue_full;
  wire [QUEUES-1:0] gives[0:QUEUES-1];

  wire queues_clk, fetch_moving, dispatch_moving;
  wire [QUEUES-1:0] queue_moving;

  weft_clock_gate queues_gate (
      .clk_i(clk), .enable_i(clear || fetch_moving || dispatch_moving || queue_moving != 0), .test_enable_i,
      .clk_o(queues_clk)
  );

  weft_fetch #(.BUS_BYTES(BUS_BYTES), .ADDRESS_BITS(ADDRESS_BITS)) fetch (
      .clk_i(queues_clk), .clear_i(clear), .moving_o(fetch_moving),
      .program_base_i(program_base), .program_count_i(program_count),
      .request_o(fetch_request), .address_o(fetch_address), .length_o(fetch_length), .grant_i(fetch_grant),
      .beat_i(fetch_beat), .beat_data_i(beat_data), .beat_error_i(beat_error),
      .valid_o(fetched_valid), .instr_o(fetched), .error_o(fetched_error), .pop_i(fetched_pop)
  );

  weft_dispatch #(.HAS_VECTOR(HAS_VECTOR)) dispatch (
      .clk_i(queues_clk), .clear_i(clear), .moving_o(dispatch_moving),
      .valid_i(fetched_valid), .instr_i(fetched), .error_i(fetched_error),
      .pop_o(fetched_pop), .full_i(queue_full), .push_o(queue_push), .header_o(header), .index_o(dispatch_index),
      .fault_o(dispatch_fault)
  );

  for (genvar q = 0; q < QUEUES; q = q + 1) begin : queues
    localparam integer BITS = BODY_BITS[32*q+:32];

    // To and from the queue's unit
    wire starts;
    wire [BITS-1:0] instr;
    wire [INDEX_BITS-1:0] index;
    /* verilator lint_off UNUSEDSIGNAL */  // a unit with one opcode need not ask
    wire [weft_pkg::HEADER_OPCODE_BITS-1:0] opcode;
    /* verilator lint_on UNUSEDSIGNAL */
    wire [`WEFT_STATUS_BITS-1:0] status;

    wire [QUEUES-1:0] given;
    for (genvar peer = 0; peer < QUEUES; peer = peer + 1) begin : peers
      assign given[peer] = gives[peer][q];
    end

    weft_queue #(.QUEUE(q), .BITS(BITS)) queue (
        .clk_i(queues_clk), .clear_i(clear), .halt_i(halt), .moving_o(queue_moving[q]),
        .push_i(queue_push[q]), .header_i(header), .instr_i(fetched[weft_pkg::HEADER_BITS+:BITS]),
        .index_i(dispatch_index), .full_o(queue_full[q]), .given_i(given), .give_o(gives[q]),
        .unit_i(status), .fault_o(unit_faults[FAULT_BITS*q+:FAULT_BITS]),
        .fault_index_o(unit_fault_indexes[INDEX_BITS*q+:INDEX_BITS]),
        .start_o(starts), .instr_o(instr), .opcode_o(opcode), .index_o(index),
        .layer_o(trace_start_layer_o[LAYER_BITS*q+:LAYER_BITS]), .oldest_index_o(oldest_index[q]),
        .state_o(trace_state_o[STATE_BITS*q+:STATE_BITS]), .retire_o(trace_retire_o[q]),
        .retire_index_o(trace_retire_index_o[INDEX_BITS*q+:INDEX_BITS]),
        .retire_layer_o(trace_retire_layer_o[LAYER_BITS*q+:LAYER_BITS])
    );

    assign trace_start_o[q] = starts;
    assign trace_start_index_o[INDEX_BITS*q+:INDEX_BITS] = index;
  end

  // Load

  wire load_request, load_grant, load_blocked, loads_in_flight, load_retire, acc_beat_waits;
  wire [ADDRESS_BITS-1:0] load_address;
  wire [weft_pkg::SRAM_BITS-1:0] beat_sram;
  weft_burst_t load_burst;
  weft_span_t drain_act_write;
  weft_fill_t acc_beat;

  wire read_clk, load_moving, read_moving, fill_write;

  weft_clock_gate read_gate (
      .clk_i(clk), .enable_i(clear || load_moving || read_moving || fill_write), .test_enable_i, .clk_o(read_clk)
  );

  weft_load #(
      .BUS_BYTES(BUS_BYTES), .ADDRESS_BITS(ADDRESS_BITS), .ACT_BYTES(ACT_KIB * 1024), .WEIGHT_BYTES(WEIGHT_KIB * 1024),
      .ACC_BYTES(ACC_KIB * 1024), .SIDE_BYTES(SIDE_KIB * 1024), .PARAM_CHANNELS(PARAM_CHANNELS)
  ) load (
      .clk_i(read_clk), .clear_i(clear), .moving_o(load_moving),
      .start_i(queues[LOAD].starts), .instr_i(queues[LOAD].instr), .index_i(queues[LOAD].index),
      .status_o(queues[LOAD].status), .region_bases_i(region_bases), .region_sizes_i(region_sizes),
      .request_o(load_request), .address_o(load_address), .burst_o(load_burst), .grant_i(load_grant),
      .in_flight_i(loads_in_flight), .delivers_i(beat.valid), .blocked_i(load_blocked), .retire_i(load_retire)
  );

  weft_read_port #(.BUS_BYTES(BUS_BYTES), .ADDRESS_BITS(ADDRESS_BITS)) read_port (
      .clk_i(read_clk), .clear_i(clear), .halt_i(halt), .idle_o(read_idle), .moving_o(read_moving),
      .fetch_request_i(fetch_request), .fetch_address_i(fetch_address), .fetch_length_i(fetch_length),
      .fetch_grant_o(fetch_grant),
      .load_request_i(load_request), .load_address_i(load_address), .load_burst_i(load_burst),
      .load_grant_o(load_grant), .loads_in_flight_o(loads_in_flight),
      .araddr_o(m_axi_araddr), .arlen_o(m_axi_arlen), .arvalid_o(m_axi_arvalid), .arready_i(m_axi_arready),
      .rdata_i(m_axi_rdata), .rerror_i({m_axi_rid, m_axi_rresp} != 0), .rlast_i(m_axi_rlast), .rvalid_i(m_axi_rvalid),
      .rready_o(m_axi_rready),
      .act_taken_i(drain_act_write.valid), .acc_beat_o(acc_beat), .acc_waits_i(acc_beat_waits),
      .blocked_o(load_blocked), .fetch_beat_o(fetch_beat), .load_beat_o(beat),
      .beat_data_o(beat_data), .beat_error_o(beat_error), .beat_sram_o(beat_sram), .bytes_loaded_o(bytes_loaded),
      .retire_o(load_retire), .error_o(read_error)
  );

  // The operands' SRAMs

  weft_span_t matrix_act_read, matrix_weight_read, depthwise_act_read, depthwise_weight_read;
  wire matrix_act_overrun, depthwise_act_overrun, weight_overrun;
  wire [8*N-1:0] matrix_act_bytes;
  wire [8*DEPTHWISE_LANES-1:0] depthwise_act_bytes, weight_bytes;
  wire [8*BUS_BYTES-1:0] chunk_data;

  weft_act_sram #(
      .BYTES(ACT_KIB * 1024), .WORD_BYTES(WORD_BYTES), .BANKS(WIDE_BANKS), .WRITE_BYTES(BUS_BYTES), .N(N)
  ) act_sram (
      .clk_i(clk), .clear_i(clear),
      .load_i(`WEFT_SPAN_IF(beat_sram == weft_pkg::SRAM_ACT, beat)), .load_data_i(beat_data),
      .drain_i(drain_act_write), .drain_data_i(chunk_data),
      .matrix_i(matrix_act_read), .matrix_overrun_o(matrix_act_overrun), .matrix_data_o(matrix_act_bytes),
      .depthwise_i(depthwise_act_read), .depthwise_overrun_o(depthwise_act_overrun),
      .depthwise_data_o(depthwise_act_bytes)
  );

  weft_scratchpad #(
      .BYTES(WEIGHT_KIB * 1024), .WORD_BYTES(WORD_BYTES), .BANKS(WIDE_BANKS), .WRITE_BYTES(BUS_BYTES),
      .READ_BYTES(DEPTHWISE_LANES)
  ) weight_sram (
      .clk_i(clk), .write_i(`WEFT_SPAN_IF(beat_sram == weft_pkg::SRAM_WEIGHT, beat)), .write_data_i(beat_data),
      .read_i(matrix_weight_read.valid ? matrix_weight_read : depthwise_weight_read), .read_overrun_o(weight_overrun),
      .read_data_o(weight_bytes)
  );

  // The matrix and depthwise units, and the accumulators

  wire [weft_pkg::ACC_BANKS-1:0] acc_claims;
  wire matrix_valid, matrix_accumulate, matrix_last, matrix_retire;
  wire depthwise_valid, depthwise_accumulate, depthwise_last, depthwise_retire, acc_read, acc_conflict;
  wire [ROW_BITS-1:0] matrix_row, depthwise_row, acc_row;
  wire [32*N-1:0] matrix_sums, depthwise_sums, acc_sums;

  weft_matrix #(.N(N), .ACC_ROWS(ACC_ROWS)) compute (
      .clk_i(clk), .clear_i(clear), .test_enable_i,
      .start_i(queues[COMPUTE].starts), .instr_i(queues[COMPUTE].instr), .index_i(queues[COMPUTE].index),
      .status_o(queues[COMPUTE].status), .macs_o(matrix_macs),
      .act_read_o(matrix_act_read), .act_overrun_i(matrix_act_overrun), .act_bytes_i(matrix_act_bytes),
      .weight_read_o(matrix_weight_read), .weight_overrun_i(weight_overrun), .weight_bytes_i(weight_bytes[8*N-1:0]),
      .acc_claims_o(acc_claims), .acc_valid_o(matrix_valid), .acc_row_o(matrix_row),
      .acc_accumulate_o(matrix_accumulate), .acc_last_o(matrix_last), .acc_sums_o(matrix_sums),
      .acc_retire_i(matrix_retire)
  );

  weft_depthwise #(.N(N), .ACT_BYTES(ACT_KIB * 1024), .ACC_ROWS(ACC_ROWS)) depthwise (
      .clk_i(clk), .clear_i(clear), .test_enable_i,
      .start_i(queues[DEPTHWISE].starts), .opcode_i(queues[DEPTHWISE].opcode), .instr_i(queues[DEPTHWISE].instr),
      .index_i(queues[DEPTHWISE].index), .status_o(queues[DEPTHWISE].status), .macs_o(depthwise_macs),
      .matrix_act_read_i(matrix_act_read), .matrix_reads_weights_i(matrix_weight_read.valid),
      .matrix_acc_claims_i(acc_claims),
      .act_read_o(depthwise_act_read), .act_overrun_i(depthwise_act_overrun), .act_bytes_i(depthwise_act_bytes),
      .weight_read_o(depthwise_weight_read), .weight_overrun_i(weight_overrun), .weight_bytes_i(weight_bytes),
      .acc_valid_o(depthwise_valid), .acc_row_o(depthwise_row), .acc_accumulate_o(depthwise_accumulate),
      .acc_last_o(depthwise_last), .acc_sums_o(depthwise_sums), .acc_retire_i(depthwise_retire)
  );

  wire [weft_pkg::ACC_BANKS-1:0] acc_adding, acc_added, acc_added_next, vector_claim;
  wire vector_read, vector_write;
  wire [ROW_BITS-1:0] vector_read_row, vector_write_row, fill_row;
  wire [N-1:0] vector_write_lanes, fill_lanes;
  wire [32*N-1:0] vector_read_words, vector_write_words, fill_words;

  weft_accumulators #(.N(N), .ROWS(ACC_ROWS), .HAS_VECTOR(HAS_VECTOR)) accumulators (
      .clk_i(clk), .clear_i(clear),
      .matrix_valid_i(matrix_valid), .matrix_row_i(matrix_row), .matrix_accumulate_i(matrix_accumulate),
      .matrix_last_i(matrix_last), .matrix_sums_i(matrix_sums), .matrix_retire_o(matrix_retire),
      .depthwise_valid_i(depthwise_valid), .depthwise_row_i(depthwise_row),
      .depthwise_accumulate_i(depthwise_accumulate), .depthwise_last_i(depthwise_last),
      .depthwise_sums_i(depthwise_sums), .depthwise_retire_o(depthwise_retire),
      .adding_o(acc_adding), .added_o(acc_added), .added_next_o(acc_added_next),
      .vector_claim_i(vector_claim), .vector_read_i(vector_read), .vector_read_row_i(vector_read_row),
      .vector_words_o(vector_read_words), .vector_write_i(vector_write), .vector_write_row_i(vector_write_row),
      .vector_lanes_i(vector_write_lanes), .vector_words_i(vector_write_words),
      .load_write_i(fill_write), .load_row_i(fill_row), .load_lanes_i(fill_lanes), .load_words_i(fill_words),
      .drain_read_i(acc_read), .drain_row_i(acc_row), .drain_conflict_o(acc_conflict), .drain_sums_o(acc_sums)
  );

  // The vector unit, and the tables that it shares with the drain

  wire drain_looks_up, vector_looks_up;
  wire [9*DRAIN_LANES-1:0] drain_indexes;
  wire [9*TABLE_COPIES-1:0] vector_indexes;
  wire [32*TABLE_COPIES-1:0] entries;

  wire drain_clk, drain_moving, tables_moving;

  weft_clock_gate drain_gate (
      .clk_i(clk), .enable_i(clear || drain_moving || tables_moving), .test_enable_i, .clk_o(drain_clk)
  );

  weft_tables #(.BUS_BYTES(BUS_BYTES), .DRAIN_LANES(DRAIN_LANES), .VECTOR_LANES(LANES), .COPIES(TABLE_COPIES)) tables (
      .clk_i(drain_clk), .moving_o(tables_moving), .write_i(beat.valid && beat_sram == weft_pkg::SRAM_TABLE),
      .write_word_i($clog2(weft_pkg::TABLE_BYTES / BUS_BYTES)'(beat.address / BUS_BYTES)), .write_data_i(beat_data),
      .drain_read_i(drain_looks_up), .drain_indexes_i((9 * TABLE_COPIES)'(drain_indexes)),
      .vector_read_i(vector_looks_up), .vector_indexes_i(vector_indexes), .entries_o(entries)
  );

  if (HAS_VECTOR != 0) begin : lanes
    wire [weft_pkg::ACC_BANKS-1:0] write_claim;
    wire [9*LANES-1:0] indexes;

    weft_vector #(.N(N), .LANES(LANES), .BUS_BYTES(BUS_BYTES), .ACC_ROWS(ACC_ROWS)) vector (
        .clk_i(clk), .clear_i(clear), .test_enable_i,
        .start_i(queues[VECTOR].starts), .instr_i(queues[VECTOR].instr), .index_i(queues[VECTOR].index),
        .status_o(queues[VECTOR].status),
        .body_write_i(beat.valid && beat_sram == weft_pkg::SRAM_BODY), .body_address_i(beat.address),
        .body_data_i(beat_data),
        .adding_i(acc_adding), .added_i(acc_added), .read_claim_o(vector_claim), .write_claim_o(write_claim),
        .read_o(vector_read), .read_row_o(vector_read_row), .read_words_i(vector_read_words), .write_o(vector_write),
        .write_row_o(vector_write_row), .write_lanes_o(vector_write_lanes), .write_words_o(vector_write_words),
        .tables_taken_i(drain_looks_up), .look_up_o(vector_looks_up), .indexes_o(indexes),
        .entries_i(entries[32*LANES-1:0])
    );

    weft_acc_filler #(.N(N), .BUS_BYTES(BUS_BYTES), .ACC_ROWS(ACC_ROWS)) filler (
        .clk_i(read_clk), .clear_i(clear), .beat_i(acc_beat), .data_i(beat_data),
        .claims_i(acc_added_next | write_claim), .waits_o(acc_beat_waits),
        .write_o(fill_write), .row_o(fill_row), .lanes_o(fill_lanes), .words_o(fill_words)
    );

    assign vector_indexes = (9 * TABLE_COPIES)'(indexes);
  end else begin : no_lanes
    /* verilator lint_off UNUSEDSIGNAL */  // dispatch lets nothing reach these
    wire unused = ^{queues[VECTOR].instr, acc_adding, acc_added, acc_added_next, vector_read_words, acc_beat};
    /* verilator lint_on UNUSEDSIGNAL */

    assign queues[VECTOR].status = {1'b1, (`WEFT_STATUS_BITS - 1)'(0)};
    assign {vector_claim, vector_read, vector_read_row, vector_looks_up, vector_indexes} = '0;
    assign {vector_write, vector_write_row, vector_write_lanes, vector_write_words} = '0;
    assign {acc_beat_waits, fill_write, fill_row, fill_lanes, fill_words} = '0;
  end

  // Drain

  wire chunk_valid, chunk_ready, chunk_last, write_retire, writes_pending;
  wire [ADDRESS_BITS-1:0] chunk_address;
  wire [7:0] chunk_bytes;

  weft_drain #(
      .N(N), .BUS_BYTES(BUS_BYTES), .ADDRESS_BITS(ADDRESS_BITS), .LANES(DRAIN_LANES), .ACC_ROWS(ACC_ROWS),
      .ACT_BYTES(ACT_KIB * 1024), .SIDE_BYTES(SIDE_KIB * 1024), .PARAM_CHANNELS(PARAM_CHANNELS)
  ) drain (
      .clk_i(drain_clk), .clear_i(clear), .moving_o(drain_moving),
      .start_i(queues[DRAIN].starts), .instr_i(queues[DRAIN].instr), .index_i(queues[DRAIN].index),
      .status_o(queues[DRAIN].status), .bytes_stored_o(bytes_stored),
      .region_bases_i(region_bases), .region_sizes_i(region_sizes), .region_writable_i(region_writable),
      .beat_i(beat), .beat_sram_i(beat_sram), .beat_data_i(beat_data),
      .acc_read_o(acc_read), .acc_row_o(acc_row), .acc_conflict_i(acc_conflict), .acc_sums_i(acc_sums),
      .look_up_o(drain_looks_up), .indexes_o(drain_indexes), .entries_i(entries[32*DRAIN_LANES-1:0]),
      .act_write_o(drain_act_write), .to_memory_o(chunk_valid), .memory_ready_i(chunk_ready),
      .memory_pending_i(writes_pending), .memory_retire_i(write_retire),
      .address_o(chunk_address), .bytes_o(chunk_bytes), .data_o(chunk_data), .last_o(chunk_last)
  );

  wire write_clk, write_moving;

  weft_clock_gate write_gate (.clk_i(clk), .enable_i(clear || write_moving), .test_enable_i, .clk_o(write_clk));

  weft_write_port #(.BUS_BYTES(BUS_BYTES), .ADDRESS_BITS(ADDRESS_BITS)) write_port (
      .clk_i(write_clk), .clear_i(clear), .halt_i(halt), .idle_o(write_idle), .pending_o(writes_pending),
      .moving_o(write_moving),
      .valid_i(chunk_valid), .ready_o(chunk_ready), .address_i(chunk_address), .bytes_i(chunk_bytes),
      .data_i(chunk_data), .last_i(chunk_last), .retire_o(write_retire), .error_o(write_error),
      .awaddr_o(m_axi_awaddr), .awlen_o(m_axi_awlen), .awvalid_o(m_axi_awvalid), .awready_i(m_axi_awready),
      .wdata_o(m_axi_wdata), .wstrb_o(m_axi_wstrb), .wlast_o(m_axi_wlast), .wvalid_o(m_axi_wvalid),
      .wready_i(m_axi_wready), .berror_i({m_axi_bid, m_axi_bresp} != 0), .bvalid_i(m_axi_bvalid)
  );
endmodule

`default_nettype wire
