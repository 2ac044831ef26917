# The mutation campaign, and a compiler with planted bugs.
MUTATED_MODELS := $(wildcard $(patsubst %,$(MODELS)/%/model.*,\
  hello_world mnist_onnx conv_onnx_u8u8 micro_speech kws resnet8 resnet8_onnx_qdq)) \
  $(addprefix $(EXAMPLES)/,sine/model.tflite shapes/model.tflite shapes_onnx/model.onnx) tests/validation/vector.graph
END_TO_END_NEEDS += $(BUILD)/tests/mutate $(BUILD)/tests/planted-weft
SIGNOFFS += mutations

$(BUILD)/tests/unit: $(call objects,tests/validation/mutation.c)

$(BUILD)/tests/mutate: $(call objects,tests/validation/mutate.c tests/validation/mutation.c) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

# Each of these has a script of the same name in planted/.
PLANTED_SOURCES := $(addprefix compiler/,passes/fold_pads.c passes/tabulate_adds.c passes/place.c lower/fit_add.c)

$(addprefix $(GEN)/planted/,$(PLANTED_SOURCES)): $(GEN)/planted/%.c: %.c tests/validation/planted/$$(notdir $$*).sed
	@mkdir -p $(@D)
	sed -f $(word 2,$^) $< > $@
	! cmp -s $< $@ || { echo '$(word 2,$^) no longer changes $<' >&2; exit 1; }

$(BUILD)/tests/planted-weft: $(call objects,$(addprefix $(GEN)/planted/,$(PLANTED_SOURCES))) $$(CLI_OBJECTS) \
    $$(VECTORS_OBJECTS) $$(filter-out $(call objects,$(PLANTED_SOURCES)),$$(LIB))
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

.PHONY: mutations
mutations: $(BUILD)/tests/mutate
	$< 1000 1 $(MUTATED_MODELS)
