# The ONNX reader that protoc-c writes from Debian's copy of the format's definition.
ONNX_PROTO ?= /usr/include/onnx/onnx.proto
PACKAGES += libonnx-dev
GENERATED += $(GEN)/onnx.pb-c.h
LIB_SOURCES += $(GEN)/onnx.pb-c.c

$(GEN)/onnx.pb-c.h $(GEN)/onnx.pb-c.c &: $(wildcard $(ONNX_PROTO))
	@mkdir -p $(GEN)
	protoc-c --c_out=$(GEN) -I$(dir $(ONNX_PROTO)) $(notdir $(ONNX_PROTO))

# The long runs: random networks against the oracle, and the fuzzer's seeds.
.PHONY: onnx-networks
SIGNOFFS += onnx-networks
onnx-networks: built $$(TOOLS)/ready
	NETWORKS=250 $(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e/test_onnx.py -k random_network

FUZZ_NEEDS_onnx := $(BUILD)/fuzz/seeds/onnx/ready
FUZZ_SEEDS_onnx := $(BUILD)/fuzz/seeds/onnx/*.onnx
$(FUZZ_NEEDS_onnx): tests/e2e/test_onnx_operators.py tests/e2e/test_onnx_exporters.py tests/e2e/onnx_oracle.py | $$(TOOLS)/ready
	$(TOOLS)/bin/python -B $< $(@D)
	$(TOOLS)/bin/python -B $(word 2,$^) $(@D)
	touch $@
