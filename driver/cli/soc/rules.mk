# weft-soc has the frame and the helpers of the command. From an archive the linker takes none of its subcommands.
SOC_CLI_OBJECTS := $(call objects,$(wildcard driver/cli/soc/*.c))
$(SOC_CLI_OBJECTS): CFLAGS += -Wno-missing-field-initializers
END_TO_END_NEEDS += $(BUILD)/bin/weft-soc

$(BUILD)/soc/cli.a: $$(CLI_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@
	ar qcs $@ $^

$(BUILD)/soc/monitor.o: driver/cli/soc/monitor.S $(BUILD)/soc/monitor.elf
	$(CC) -Wa,-I$(@D) -c $< -o $@

$(BUILD)/bin/weft-soc: $(SOC_CLI_OBJECTS) $(addprefix $(BUILD)/soc/,monitor.o cli.a) $$(SOC_OBJECTS) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

.PHONY: soc
soc:
	tests/need-packages $(PACKAGES) $(SOC_PACKAGES)
	$(MAKE) $(JOBS) built $(BUILD)/bin/weft-soc

SIGNOFFS += soc-models soc-operators
.PHONY: soc-models soc-operators
soc-models: soc $$(TOOLS)/ready
	WEFT_SOC_SIGNOFF=1 $(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e/test_soc.py -k expected_bytes

soc-operators: soc $$(TOOLS)/ready
	PYTHONPATH=tests/e2e $(TOOLS)/bin/pytest -q -p no:cacheprovider -p soc_replay $(if $(TEST),-k '$(TEST)') \
	  $(addprefix tests/e2e/,test_tflite.py test_onnx_operators.py)

BENCHES += bench-soc
.PHONY: bench-soc
bench-soc: soc
	$(BENCH_PYTHON) tests/bench/soc.py
