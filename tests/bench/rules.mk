# Cycle counts and speeds beside their limits. Each target fails if a figure misses.
BENCHES += bench-cycles bench-shapes bench-speed
SIGNOFFS += random-layers
BENCH_PYTHON = PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3

$(BUILD)/tests/compile-copies: $(call objects,tests/bench/compile_copies.c)
$(BUILD)/tests/load-program: $(call objects,tests/bench/load_program.c)
$(BUILD)/tests/compile-copies $(BUILD)/tests/load-program: $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

.PHONY: bench-cycles bench-shapes bench-speed hold-cycles random-layers
bench-cycles: built
	$(BENCH_PYTHON) tests/bench/cycles.py

bench-shapes: built
	$(BENCH_PYTHON) tests/bench/shapes.py

bench-speed: built $(BUILD)/tests/compile-copies $(BUILD)/tests/load-program
	$(BENCH_PYTHON) tests/bench/speed.py

hold-cycles: built $(TOOLS)/ready
	WEFT_HOLD_CYCLES=1 $(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e/test_cycles.py
	git diff --stat -- tests/e2e/held_cycles.json

random-layers: $(BUILD)/tests/unit
	WEFT_SEED_FACTOR=20 TEST=random_layers. $<
