// Dispatch, the queues and their tokens.
//
// `cut_i` divides the program into older and younger instructions, and has no effect on the core. The older ones never
// take more tokens than they give. If all stood still, a cut right after the oldest waiting instruction would show that
// it has its tokens. Any cut may be chosen, so it is enough that the rank falls with that one.
localparam integer QUEUES = weft_pkg::QUEUE_COUNT;

logic uncut_q;
always_ff @(posedge clk_i) uncut_q <= clear || (uncut_q && !cut_i);

wire [QUEUES-1:0] passed = core.dispatch.fault_o == 0 ? core.dispatch.queue_q : '0;
wire [QUEUES-1:0] has_older, has_waiting;
wire [8*QUEUES-1:0] waiting_ranks;
wire [13*QUEUES-1:0] started_ranks;

wire cut_is_at_the_oldest = has_waiting == 0 || ones(has_older) == 1;

`HOLDS(core.dispatch.queue_q == 0 || (ones(core.dispatch.queue_q) == 1 && core.fetched_valid))
`HOLDS((passed & (core.dispatch.take | core.dispatch.give)) == 0)

for (genvar q = 0; q < QUEUES; q = q + 1) begin : queues
  wire [33:0] header = core.queues[q].queue.header_i, head = core.queues[q].queue.head;
  wire [QUEUES-1:0] give = head[17:13], oldest_give = core.queues[q].queue.oldest_give;
  wire [QUEUES-1:0] giving = core.queues[q].queue.give_o;
  wire [6*QUEUES-1:0] takes, gives, started_gives, older_takes, older_gives, older_started_gives;
  wire [5:0] older;

  tally #(2 * QUEUES) all_waiting (
      `WATCH(core.queues[q].queue.waiting), .open_i(1'b1), .pushed_i(header[17:8]), .head_i(head[17:8]),
      .flagged_o({gives, takes})
  );
  tally #(2 * QUEUES) older_waiting (
      `WATCH(core.queues[q].queue.waiting), .open_i(uncut_q), .pushed_i(header[17:8]), .head_i(head[17:8]),
      .flagged_o({older_gives, older_takes}), .entries_o(older)
  );
  tally #(QUEUES) all_started (
      `WATCH(core.queues[q].queue.started), .open_i(1'b1), .pushed_i(give), .head_i(oldest_give),
      .flagged_o(started_gives)
  );
  tally #(QUEUES) older_started (
      `WATCH(core.queues[q].queue.started), .open_i(uncut_q || older != 0), .pushed_i(give), .head_i(oldest_give),
      .flagged_o(older_started_gives)
  );

  wire starts = core.queues[q].queue.start_o, retires = core.queues[q].queue.retire_o;
  wire [5:0] waiting = 6'(core.queues[q].queue.waiting.count_q), started = 6'(core.queues[q].queue.started.count_q);

  assign has_older[q] = older != 0;
  assign has_waiting[q] = waiting != 0;
  assign waiting_ranks[8*q+:8] = {`FIFO_RANK(core.queues[q].queue.waiting), starts};
  assign started_ranks[13*q+:13] = {`FIFO_RANK(core.queues[q].queue.started), retires, giving};

  `SOUND(core.queues[q].queue.waiting, 16)
  `SOUND(core.queues[q].queue.started, 8)
  `HOLDS(core.queues[q].queue.started.valid_o || started == 6'(starts))
  `HOLDS(!uncut_q || {older_takes, older_gives, older_started_gives} == {takes, gives, started_gives})
  `HOLDS(retires || giving == 0)

  // The instructions in the queues up to this one. A register for each partial sum keeps the solver's adders short.
  logic [7:0] so_far_q;
  wire [QUEUES-1:0] these = ~({QUEUES{1'b1}} << q + 1);
  wire [7:0] own = 8'(waiting) + 8'(started) + 8'(retires);

  always_ff @(posedge clk_i) begin
    so_far_q <= clear ? '0 : so_far_q + 8'((core.queue_push & these) != 0) - 8'(ones(core.trace_retire_o & these));
  end

  if (q == 0) begin : first
    `HOLDS(so_far_q == own)
  end else begin : later
    `HOLDS(so_far_q == queues[q-1].so_far_q + own)
  end
end

`UNTIL_A_FAULT(25'(core.control.unretired_q) ==
               25'(core.fetch.left_q) + 25'(8'd8 - core.fetch.room_q + queues[QUEUES-1].so_far_q))

for (genvar t = 0; t < QUEUES; t = t + 1) begin : takers
  wire [QUEUES-1:0] held = core.queues[t].queue.held_q;
  wire [9*QUEUES-1:0] counts = {
    core.queues[t].queue.tokens[4].count_q, core.queues[t].queue.tokens[3].count_q,
    core.queues[t].queue.tokens[2].count_q, core.queues[t].queue.tokens[1].count_q,
    core.queues[t].queue.tokens[0].count_q
  };

  for (genvar g = 0; g < QUEUES; g = g + 1) begin : givers
    wire [7:0] balance = g == t ? 8'd0 : core.dispatch.balance_q[8*(QUEUES*g+t)+:8];
    wire [9:0] given = 10'(counts[9*g+:9]) + 10'(queues[g].giving[t]);
    wire [5:0] promised = queues[g].gives[6*t+:6] + queues[g].started_gives[6*t+:6];
    wire [5:0] promised_by_older = queues[g].older_gives[6*t+:6] + queues[g].older_started_gives[6*t+:6];

    `HOLDS(held[g] == (counts[9*g+:9] != 0))
    `HOLDS(!(passed[t] && core.dispatch.take[g]) || balance != 0)
    `HOLDS(!(passed[g] && core.dispatch.give[t]) || balance != 255)
    `HOLDS(g != t || (given == 0 && promised == 0))
    `HOLDS(given + 10'(promised) == 10'(balance) + 10'(queues[t].takes[6*g+:6]))
    `HOLDS(given + 10'(promised_by_older) >= 10'(queues[t].older_takes[6*g+:6]))
  end
end
