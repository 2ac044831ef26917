# Plants bugs in a copy of the Verilog. Each must match once, and is live only if planted::bug has its number.

# 1: the multiplier of cell (2, 1) overflows on -128 x -128.
s/\(: sum\[ABOVE\]\[c\]\)/\1 - (planted::bug == 1 \&\& r == 2 \&\& c == 1 \&\& act[r][c] == 9'h180 \&\& weight[r][c] == 9'h180 ? 32768 : 0)/

# 2: padding is 0, whatever the instruction says.
s/\(is_used\[lane\]\) ? line.pad/\1 \&\& planted::bug != 2 ? line.pad/

# 3: the accumulators' adder loses the carry out of bit 15.
s/\(left\[32\*c+:32\] + right\[32\*c+:32\]\)/\1 - (planted::bug == 3 ? (32'(left[32*c+:16]) + 32'(right[32*c+:16])) \& 32'h10000 : 0)/

# 4: the fixed rule's first rounding takes negative ties away from zero.
s/\(negative_q\[3\]\) ? 63'h3fffffff/\1 \&\& planted::bug != 4 ? 63'h3fffffff/

# 5: each plane of a load after the first lands a byte late.
s/\(next_plane_address = plane_address_q\) +/\1 + 32'(planted::bug == 5) +/

# 6: a drain issues chunks that its FIFO has no room for.
s/\(wire has_room =\) in_flight_q/\1 planted::bug == 6 || in_flight_q/

# These two change only the timing.

# 7: a depthwise instruction waits a cycle too long after the one before.
s/\(weft_pkg::ACC_CYCLES - 2\))/\1 + (planted::bug == 7))/

# 8: a drain gives way to an adder in any bank.
s/\(drain_conflict_o =\) adding/\1 planted::bug == 8 ? adding != 0 : adding/

# These write where they should not.

# 9: a scratchpad's write mask is one byte too long.
s/\(used = .* << stop\))/\1 + 8'(planted::bug == 9))/

# 10: the memory port sets every strobe of a beat.
s/\(.data_i({closes,\) strobes,/\1 planted::bug == 10 ? {BUS_BYTES{1'b1}} : strobes,/

# 11: the vector unit stores its inactive lanes too.
s/\(assign write_lanes_o =\) N'(active_q)/\1 planted::bug == 11 ? '1 : N'(active_q)/

# 12: a beat from memory loses the lowest bit of its third byte, if that byte is 0x55.
s/\(beat_data_o <= rdata_i\)/\1 ^ (planted::bug == 12 \&\& burst_is_load \&\& rdata_i[23:16] == 8'h55 ? 1 << 16 : 0)/

# 13: a load may read one byte past its region.
s/\(33'(instr_i.bytes) > 33'(size_q)\)/\1 + 33'(planted::bug == 13)/

# 14: the depthwise queue gives no tokens.
s/\(give_o  *<= retire\) ?/\1 \&\& !(planted::bug == 14 \&\& QUEUE == 3) ?/

# 15: the counters of states read as 0.
s/\(if (read_queue < 9'(QUEUES)\)/\1 \&\& planted::bug != 15/
