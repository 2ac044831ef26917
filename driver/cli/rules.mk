# The command holds its own copy of the library, whose internal functions it calls.
CLI_OBJECTS := $(call objects,$(wildcard driver/cli/*.c))
ALL += $(BUILD)/bin/weft
INSTALLED += bin/weft

# Option tables name only the members that they set.
$(CLI_OBJECTS): CFLAGS += -Wno-missing-field-initializers

$(BUILD)/bin/weft: $(CLI_OBJECTS) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@
