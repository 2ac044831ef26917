# Cycle counts and speeds beside their limits. Each target fails if a figure misses.
BENCHES += bench-cycles bench-vela bench-shapes bench-speed
SIGNOFFS += random-layers
BENCH_PYTHON = PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3

$(BUILD)/tests/compile-copies: $(call objects,tests/bench/compile_copies.c)
$(BUILD)/tests/load-program: $(call objects,tests/bench/load_program.c)
$(BUILD)/tests/compile-copies $(BUILD)/tests/load-program: $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/vela/ready: tests/bench/requirements.txt
	$(call progress,installing the Python packages of $<)
	/usr/bin/python3 -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@

.PHONY: bench-cycles bench-vela bench-shapes bench-speed hold-cycles random-layers
bench-cycles: built
	$(BENCH_PYTHON) tests/bench/cycles.py

bench-vela: built $(BUILD)/vela/ready
	$(BENCH_PYTHON) tests/bench/vela.py $(BUILD)/vela/bin/vela

bench-shapes: built
	$(BENCH_PYTHON) tests/bench/shapes.py

bench-speed: built $(BUILD)/tests/compile-copies $(BUILD)/tests/load-program
	$(BENCH_PYTHON) tests/bench/speed.py

hold-cycles: built $(TOOLS)/ready
	WEFT_HOLD_CYCLES=1 $(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e/test_cycles.py
	git diff --stat -- tests/e2e/held_cycles.json

random-layers: $(BUILD)/tests/unit
	WEFT_SEED_FACTOR=20 TEST=random_layers. $<
	WEFT_SEED_FACTOR=20 TEST=chains.seeded $<
