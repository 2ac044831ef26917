# Everything that is generated from weft.def.
LIB_SOURCES += $(GEN)/spec_tables.c
PUBLIC_HEADERS += $(GEN)/weft_spec.h
LINTS += lint-encodings

CONTENT_spec := $(wildcard rtl/spec/*.[ch] rtl/spec/*.def)
$(GEN)/generate: $(GEN)/spec.sha256
	@mkdir -p $(@D)
	$(CC) -std=c11 -Wall -Wextra -Werror -I. -DWEFT_VERSION='"$(VERSION)"' $(filter %.c,$(CONTENT_spec)) -o $@

$(GEN)/weft_spec.h: $(GEN)/generate
	$< header > $@
$(GEN)/spec_tables.c: $(GEN)/generate
	$< tables > $@
$(GEN)/weft_pkg.sv: $(GEN)/generate
	$< verilog > $@

# What `make export` adds for an SoC's own tools.
EXPORTS += $(addprefix $(BUILD)/export/,weft_registers.h weft.rdl weft.core)
END_TO_END_NEEDS += $(EXPORTS)
$(BUILD)/export/weft_registers.h: $(GEN)/generate | $(BUILD)/export/weft_core.f
	$< registers > $@
$(BUILD)/export/weft.rdl: $(GEN)/generate | $(BUILD)/export/weft_core.f
	$< systemrdl > $@
$(BUILD)/export/weft.core: $(GEN)/generate $(BUILD)/export/weft_core.f
	$< fusesoc < $(@D)/weft_core.f > $@

.PHONY: docs lint-encodings
docs: $(GEN)/generate
	$< manual > docs/reference/encodings.md
lint-encodings: $(GEN)/generate
	$< manual | cmp - docs/reference/encodings.md || \
	  { echo 'docs/reference/encodings.md is stale: run make docs' >&2; exit 1; }

# These tools are built before the other headers, and would otherwise read the copy that an older table left.
$(GEN)/configure $(GEN)/filters: | $(BUILD)/include/weft_spec.h
