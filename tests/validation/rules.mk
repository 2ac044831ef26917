# The mutation campaign, and the verifier's speed.
MUTATED_MODELS := $(wildcard $(patsubst %,../shared/models/%/model.*,\
  hello_world mnist_onnx conv_onnx_u8u8 micro_speech kws resnet8 resnet8_onnx_qdq))
END_TO_END_NEEDS += $(BUILD)/tests/mutate
SIGNOFFS += mutations
BENCHES += bench-verify

$(BUILD)/tests/unit: $(call objects,tests/validation/mutation.c)

$(BUILD)/tests/mutate: $(call objects,tests/validation/mutate.c tests/validation/mutation.c) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

.PHONY: mutations bench-verify
mutations: $(BUILD)/tests/mutate
	$< 1000 1 $(MUTATED_MODELS)

bench-verify: built
	/usr/bin/python3 tests/validation/bench_verify.py $(BUILD)/bin/weft ../shared/models/resnet50/model.tflite
