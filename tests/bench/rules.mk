# Cycle counts and speeds beside their limits. Each target fails if a figure misses.
BENCHES += bench-cycles bench-decoders bench-vela bench-shapes bench-speed bench-transformers bench-verify
SIGNOFFS += random-layers
BENCH_PYTHON = PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3

$(BUILD)/tests/compile-copies: $(call objects,tests/bench/compile_copies.c)
$(BUILD)/tests/load-program: $(call objects,tests/bench/load_program.c)
$(BUILD)/tests/compile-copies $(BUILD)/tests/load-program: $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/vela/ready: tests/bench/requirements.txt
$(BUILD)/attention/ready: tests/bench/transformers.txt
$(BUILD)/attention/ready: FROM_CONDA = $(CPU_TORCH)
ENVIRONMENTS += $(BUILD)/vela/ready $(BUILD)/attention/ready

.PHONY: bench-cycles bench-decoders bench-vela bench-shapes bench-speed bench-transformers bench-verify hold-cycles random-layers
bench-cycles: built
	$(BENCH_PYTHON) tests/bench/cycles.py

bench-decoders: built $(TOOLS)/ready
	PYTHONPATH=tests/e2e $(TOOLS)/bin/python -B tests/bench/decoders.py

bench-vela: $(BUILD)/vela/ready
	$(BENCH_PYTHON) tests/bench/vela.py $(BUILD)/vela/bin/vela

bench-shapes: built
	$(BENCH_PYTHON) tests/bench/shapes.py

bench-speed: built $(BUILD)/tests/compile-copies $(BUILD)/tests/load-program $(BUILD)/attention/models/ready
	$(BENCH_PYTHON) tests/bench/speed.py

bench-verify: built $(BUILD)/attention/models/ready
	$(BENCH_PYTHON) tests/bench/verify.py

BENCH_BACKEND ?= rtl
ATTENTION_PYTHON = PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=driver/python $(BUILD)/attention/bin/python
$(BUILD)/attention/models/ready: tests/bench/make_dinov2.py tests/e2e/transformer_block.py $(BUILD)/attention/ready
	$(ATTENTION_PYTHON) $< $(@D)/dinov2_small
	$(ATTENTION_PYTHON) $(MODELS)/make_minilm.py $(@D)
	$(ATTENTION_PYTHON) tests/e2e/transformer_block.py $(@D)
	touch $@

bench-transformers: built $(BUILD)/attention/models/ready
	WEFT_BACKEND=$(BENCH_BACKEND) $(ATTENTION_PYTHON) docs/examples/distilgpt2/generate.py
	$(ATTENTION_PYTHON) tests/bench/attention.py $(BENCH_BACKEND)

hold-cycles: built $(TOOLS)/ready
	WEFT_HOLD_CYCLES=1 $(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e/test_cycles.py
	git diff --stat -- tests/e2e/held_cycles.json

random-layers: $(BUILD)/tests/unit
	WEFT_SEED_FACTOR=20 TEST=random_layers. $<
	WEFT_SEED_FACTOR=20 TEST=chains.seeded $<
	WEFT_SEED_FACTOR=20 TEST=random_vectors. $<
	WEFT_RECIPE_ROUNDS=400 TEST=recipes. $<
