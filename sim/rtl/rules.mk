# The Verilated cores. `make CONFIG=FILE` sets the configuration of the one inside the library.
LIB_SOURCES += sim/rtl/built.c
GENERATED += $(GEN)/built.h
CONFIGURE := $(GEN)/configure

$(CONFIGURE): sim/rtl/configure.c $(addprefix compiler/support/,config_file.c lines.c text.c file.c) \
  $(addprefix rtl/spec/,status.c config.c) $(GEN)/spec_tables.c $(GEN)/weft_spec.h
	$(CC) -std=c11 -Irtl/spec $(CPPFLAGS) $(filter %.c,$^) -lm -o $@

# Ends a recipe that runs every time, and touches the target only if its text changes.
UPDATE = > $@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }
.PHONY: always

$(GEN)/built.h: $(CONFIGURE) $$(RTL_SOURCES) always
	{ $(CONFIGURE) header '$(CONFIG)' && \
	  echo "#define CORE_HASH \"$$(cat /dev/null $(RTL_SOURCES) | sha256sum | cut -c-64)\""; } $(UPDATE)
