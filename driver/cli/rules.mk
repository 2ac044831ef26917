# The command holds its own copy of the library, whose internal functions it calls.
CLI_OBJECTS := $(call objects,$(wildcard driver/cli/*.c))
COMPLETION := share/bash-completion/completions/weft
ALL += $(BUILD)/bin/weft $(BUILD)/$(COMPLETION)
INSTALLED += bin/weft $(COMPLETION)

# Option tables name only the members that they set.
$(CLI_OBJECTS): CFLAGS += -Wno-missing-field-initializers

$(BUILD)/bin/weft: $(CLI_OBJECTS) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/$(COMPLETION): $(BUILD)/bin/weft
	@mkdir -p $(@D)
	$< completion > $@

LINTS += lint-commands
.PHONY: docs-commands lint-commands
docs: docs-commands
docs-commands: $(BUILD)/bin/weft
	driver/cli/manual.sh $< > docs/reference/commands.md
lint-commands: $(BUILD)/bin/weft
	driver/cli/manual.sh $< | cmp - docs/reference/commands.md || \
	  { echo 'docs/reference/commands.md is stale: run make docs' >&2; exit 1; }

TEST_PACKAGES += chromium
SIGNOFFS += all-samples

.PHONY: all-samples
all-samples: built $$(TOOLS)/ready
	WEFT_ALL_SAMPLES=1 $(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e/test_models.py -k test_on_func
