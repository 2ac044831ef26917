# Everything that is generated from weft.def.
LIB_SOURCES += $(GEN)/spec_tables.c
PUBLIC_HEADERS += $(GEN)/weft_spec.h
LINTS += lint-encodings

CONTENT_spec := $(wildcard rtl/spec/*.[ch] rtl/spec/*.def)
$(GEN)/generate: $(GEN)/spec.sha256
	@mkdir -p $(@D)
	$(CC) -std=c11 -Wall -Wextra -Werror -I. $(filter %.c,$(CONTENT_spec)) -o $@

$(GEN)/weft_spec.h: $(GEN)/generate
	$< header > $@
$(GEN)/spec_tables.c: $(GEN)/generate
	$< tables > $@
$(GEN)/weft_pkg.sv: $(GEN)/generate
	$< verilog > $@

.PHONY: docs lint-encodings
docs: $(GEN)/generate
	$< manual > docs/encodings.md
lint-encodings: $(GEN)/generate
	$< manual | cmp - docs/encodings.md || { echo 'docs/encodings.md is stale: run make docs' >&2; exit 1; }
