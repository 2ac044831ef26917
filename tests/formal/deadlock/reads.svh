// The read channels, fetch and load.

// The slave answers only what it was asked, and a fetch with as many beats as it asked for.
wire asks = core.m_axi_arvalid && core.m_axi_arready, takes_beat = core.m_axi_rvalid && core.m_axi_rready;
wire takes_fetch_beat = takes_beat && !core.read_port.burst_is_load;
wire [5:0] fetch_bursts, last_bursts;
logic [4:0] reads_q;
logic [12:0] beats_owed_q;
logic [7:0] fetch_beats_q;

always_ff @(posedge clk_i) begin
  reads_q <= clear ? '0 : reads_q + 5'(asks) - 5'(takes_beat && core.m_axi_rlast);
  beats_owed_q <= clear ? '0 : beats_owed_q + (asks ? 13'(core.m_axi_arlen) + 13'd1 : 13'd0) - 13'(takes_beat);
  fetch_beats_q <= clear ? '0 : fetch_beats_q + (core.fetch_grant ? core.fetch_length + 8'd1 : 8'd0) - 8'(takes_fetch_beat);
end

`GIVEN(!core.m_axi_rvalid || (reads_q != 0 && beats_owed_q != 0))
`GIVEN(!takes_fetch_beat || fetch_beats_q != 0)
`GIVEN(!(takes_fetch_beat && core.m_axi_rlast && fetch_bursts == 1) || fetch_beats_q == 1)

wire waits_to_read = (core.m_axi_arvalid && !core.m_axi_arready) || (reads_q != 0 && !core.m_axi_rvalid);

tally #(2) bursts (
    `WATCH(core.read_port.bursts), .open_i(1'b1), .flagged_o({fetch_bursts, last_bursts}),
    .pushed_i({core.fetch_grant, core.load_grant && core.load.row_ends && core.load.last_row_q}),
    .head_i({!core.read_port.burst_is_load, core.read_port.burst_is_load && core.read_port.burst_last})
);

`SOUND(core.read_port.bursts, 16)
`HOLDS(6'(reads_q) + 6'(core.read_port.address_valid_q) == 6'(core.read_port.bursts.count_q))
`HOLDS(fetch_bursts != 0 || fetch_beats_q == 0)

// Fetch's room is taken by whole instructions, and by the 8 beats of each that is on its way.
wire [9:0] fetching = 10'(fetch_beats_q) + 10'(core.fetch_beat) + 10'(core.fetch.beats_q);
wire [9:0] fetched = 10'(core.fetch.fifo.count_q) + 10'(core.fetch.whole_q);

`SOUND(core.fetch.fifo, 8)
`HOLDS(fetching % 8 == 0 && fetching / 8 + fetched + 10'(core.fetch.room_q) == 8)
`HOLDS(!core.fetch.request_o || (core.fetch.burst_q != 0 && core.fetch.burst_q <= core.fetch.room_q))
`HOLDS(!core.fetch.request_o || 24'(core.fetch.burst_q) <= core.fetch.left_q)

`define FETCH_RANK core.fetch.left_q, fetch_beats_q, core.fetch_beat, core.fetch.whole_q, `FIFO_RANK(core.fetch.fifo)

// Each unit's count of started instructions is that of the `last` marks in it, each of which will be a retire.
wire load_faulted = core.load.fault_q != 0, beat_waits = core.read_port.load_valid_q;
wire has_rows = core.load.checking_q || !core.load.last_row_q;
wire resumes = core.lanes.filler.resumes_q;

`HOLDS(ones({core.load.idle_q, core.load.checking_q, core.load.request_o, load_faulted}) == 1)
`HOLDS(!resumes || (beat_waits && core.beat_sram == weft_pkg::SRAM_ACC))
`HOLDS(!core.load.start_i || core.load.idle_q)
`UNTIL_A_FAULT(6'(core.queues[0].queue.started.count_q) ==
               last_bursts + ones({core.load.start_i, !core.load.idle_q, beat_waits && core.read_port.last_q, core.load_retire}))

`define LOAD_RANK \
  !core.load.idle_q, !load_faulted, has_rows, has_rows ? {core.load.planes_q - 16'd1, core.load.rows_q - 16'd1} : 32'd0, \
  core.load.request_o, core.load.left_q, core.read_port.address_valid_q, beats_owed_q, `FIFO_RANK(core.read_port.bursts), \
  beat_waits, beat_waits && !resumes, beat_waits && resumes ? core.lanes.filler.left_q : 8'd0, core.load_retire
