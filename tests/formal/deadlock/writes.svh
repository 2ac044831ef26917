// The write port.
`define PORT core.write_port
`define COMBINER core.write_port.combiner

// The slave answers a burst only once it has both the address and the data, and may wait to see both offered.
logic [4:0] addressed_q, sent_q;
wire may_answer = addressed_q != 0 && sent_q != 0;

always_ff @(posedge clk_i) begin
  addressed_q <= clear ? '0 : addressed_q + 5'(core.m_axi_awvalid && core.m_axi_awready) - 5'(core.m_axi_bvalid);
  sent_q <= clear ? '0 : sent_q + 5'(`PORT.sends && core.m_axi_wlast) - 5'(core.m_axi_bvalid);
end

`GIVEN(!core.m_axi_bvalid || may_answer)

wire waits_to_write = (core.m_axi_wvalid && !core.m_axi_wready) || (may_answer && !core.m_axi_bvalid) ||
    (core.m_axi_awvalid && !core.m_axi_awready && `PORT.unsent_q == 0);

`SOUND(core.write_port.beats, 32)
`SOUND(core.write_port.closed, 16)
`SOUND(core.write_port.launched, 16)
`HOLDS(6'(addressed_q) + 6'(`PORT.address_valid_q) == 6'(`PORT.launched.count_q))
`HOLDS(6'(sent_q) + 6'(`PORT.unsent_q) == 6'(`PORT.launched.count_q))
`HOLDS(`PORT.oldest_valid || addressed_q == 0)

wire [5:0] closing_beats, last_closed, last_launched;

tally buffered (
    `WATCH(core.write_port.beats), .open_i(1'b1), .pushed_i(`PORT.closes), .head_i(`PORT.wlast_o), .flagged_o(closing_beats)
);
tally closed (
    `WATCH(core.write_port.closed), .open_i(1'b1), .pushed_i(`PORT.last), .head_i(`PORT.burst_last), .flagged_o(last_closed)
);
tally launched (
    `WATCH(core.write_port.launched), .open_i(1'b1), .pushed_i(`PORT.burst_last), .head_i(`PORT.oldest_last),
    .flagged_o(last_launched)
);

// As in a tally: if no buffered beat closes a burst, they all came after the latest that did.
logic [5:0] since_closing_q;
always_ff @(posedge core.write_clk) begin
  if (clear || `PORT.buffers) since_closing_q <= clear || `PORT.closes ? '0 : since_closing_q + 6'd1;
end
`GIVEN(closing_beats != 0 || `PORT.beats.count_q <= since_closing_q)

// The open burst goes on in the beat that is held back, and ends by the 16th.
wire [3:0] beat_place = `PORT.beat[3:0], held_place = `COMBINER.held_beat_q[3:0];

`HOLDS(since_closing_q == 6'(`PORT.length_q) && closing_beats == 6'(`PORT.closed.count_q) + 6'(`PORT.unsent_q))
`HOLDS(!`PORT.beat_valid || (`PORT.length_q <= beat_place && (`PORT.closes || !`PORT.last)))
`HOLDS(!`PORT.beat_valid || `PORT.closes || (`COMBINER.held_q && 5'(held_place) == 5'(beat_place) + 5'd1))
`HOLDS(`PORT.beat_valid || `PORT.length_q == 0 || (`COMBINER.held_q && `PORT.length_q <= held_place))

// A beat is held back for good only while its drain is open.
wire newest_is_last = `DRAIN.to_memory_o ? `DRAIN.last_o : `COMBINER.chunk_q ? `COMBINER.chunk_last_q :
    !`COMBINER.held_q || `COMBINER.held_last_q;

`UNTIL_A_FAULT(newest_is_last || open_at_head_q)
`UNTIL_A_FAULT(7'(queues[2].started) == 7'(drain_marks) + 7'(last_closed) + 7'(last_launched) + 7'(ones({
  `COMBINER.chunk_q && `COMBINER.chunk_last_q, `COMBINER.held_q && `COMBINER.held_last_q,
  `PORT.beat_valid && `PORT.last, `PORT.retire_o
})))

`define WRITES_RANK \
  `COMBINER.chunk_q, `COMBINER.chunk_q && `COMBINER.evicts, `COMBINER.held_q, `PORT.beat_valid, \
  `FIFO_RANK(core.write_port.beats), `FIFO_RANK(core.write_port.closed), `PORT.address_valid_q, \
  `FIFO_RANK(core.write_port.launched), `PORT.retire_o
