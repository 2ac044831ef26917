# The command holds its own copy of the library, whose internal functions it calls.
CLI_OBJECTS := $(call objects,$(wildcard driver/cli/*.c))
ALL += $(BUILD)/bin/weft
INSTALLED += bin/weft

# Option tables name only the members that they set.
$(CLI_OBJECTS): CFLAGS += -Wno-missing-field-initializers

$(BUILD)/bin/weft: $(CLI_OBJECTS) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

TEST_PACKAGES += chromium
SIGNOFFS += all-samples

.PHONY: all-samples
all-samples: built $$(TOOLS)/ready
	WEFT_ALL_SAMPLES=1 $(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e/test_models.py -k test_on_func
