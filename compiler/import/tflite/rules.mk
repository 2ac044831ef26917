# The long runs of the TFLite importer: random networks against the oracle, and the fuzzer's seeds.
.PHONY: tflite-networks
SIGNOFFS += tflite-networks
tflite-networks: built $$(TOOLS)/ready
	NETWORKS=250 $(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e/test_tflite.py -k random_network

FUZZ_NEEDS_tflite := $(BUILD)/fuzz/seeds/tflite/ready
FUZZ_SEEDS_tflite := $(BUILD)/fuzz/seeds/tflite/*.tflite $(BUILD)/examples/sine/model.tflite
$(FUZZ_NEEDS_tflite): tests/e2e/tflite_random.py tests/e2e/test_tflite_state.py tests/e2e/tflite_network.py | $$(TOOLS)/ready
	$(TOOLS)/bin/python -B -W ignore $< $(@D)
	$(TOOLS)/bin/python -B -W ignore $(word 2,$^) $(@D)
	touch $@
