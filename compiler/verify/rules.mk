# The lanes hold exact integers, so fusing their multiplies and adds changes only the speed.
$(call objects,compiler/verify/sums.c): CFLAGS += -ffp-contract=fast
