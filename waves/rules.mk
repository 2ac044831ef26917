# The views, and GTKWave's value filters, which come from the instruction table.
VIEWS := $(wildcard waves/*.view waves/*.part)
VIEWER_FILES := $(addprefix share/weft/,$(VIEWS) $(patsubst %,waves/%.txt,opcode state fault sram output rule function))
INSTALLED += $(VIEWER_FILES)
ALL += $(addprefix $(BUILD)/,$(VIEWER_FILES))
TEST_PACKAGES += gtkwave xvfb xauth

$(GEN)/filters: waves/filters.c $(GEN)/spec_tables.c $(GEN)/weft_spec.h
	$(CC) -std=c11 -Idriver/base -I$(GEN) $(CPPFLAGS) $(filter %.c,$^) -o $@

$(BUILD)/share/weft/waves/%.txt: $(GEN)/filters
	@mkdir -p $(@D)
	$< $* > $@

$(VIEWS:%=$(BUILD)/share/weft/%): $(BUILD)/share/weft/%: %
	install -Dm644 $< $@

# A 4x4 core with planted bugs, for the tests of lockstep and the manual's walk-through.
PLANTED := $(GEN)/planted_core.sv

$(PLANTED): waves/planted_bugs.sv waves/planted_bugs.sed $(RTL_CONTENT)
	{ cat $<; for file in $(RTL_SOURCES); do echo "\`line 1 \"$$file\" 0"; sed -f waves/planted_bugs.sed $$file; done; } > $@
	[ $$(grep -v '^//' $@ | grep -c 'planted::bug') = $$(grep -c '^s/' waves/planted_bugs.sed) ] || \
	  { echo 'waves/planted_bugs.sed: a pattern does not match the Verilog once' >&2; exit 1; }

$(eval $(call verilated_core,planted,,array_size=4,$(ASSERTIONS) -Wno-WIDTH,$(PLANTED)))
$(CORES)/planted/fast.o: CORE_OPTIMIZE = -O0
UNIT_NEEDS += $(if $(filter %/lockstep.c,$(UNITS)),$(CORES)/planted.so)
END_TO_END_NEEDS += $(CORES)/planted.so

BENCHES += bench-waves
.PHONY: bench-waves
bench-waves: built
	$(BENCH_PYTHON) tests/bench/waves.py
