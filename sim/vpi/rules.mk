# The vpi back end: its half in the library, the module that vvp loads, and the Verilog that it compiles at run time.
LIB_SOURCES += $(wildcard sim/vpi/*.c)
PACKAGES += iverilog libmd-dev
LDLIBS += -lmd
VPI_FILES := lib/weft/weft.vpi lib/weft/weft_core.sv
INSTALLED += $(VPI_FILES)
ALL += $(addprefix $(BUILD)/,$(VPI_FILES))
UNIT_NEEDS += $(addprefix $(BUILD)/,$(VPI_FILES))

VPI_INCLUDES = $(patsubst -I%,-isystem %,$(filter -I%,$(shell iverilog-vpi --cflags)))
VPI_SOURCES := $(wildcard sim/vpi/module/*.c)
$(patsubst %,$(BUILD)/tidy/%.ok,$(VPI_SOURCES)): TIDY_FLAGS = $(VPI_INCLUDES)

# The module has objects of its own, without sanitizers, which vvp could not load.
$(BUILD)/obj/vpi/%.o: override SANITIZE =
$(BUILD)/obj/vpi/%.o: %.c | $$(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(VPI_INCLUDES) $(CFLAGS) -ffunction-sections -MMD -MP -c $< -o $@

VPI_SHARED := sim/waves/window.c sim/waves/writer.c sim/waves/fst.c driver/base/hosted/text.c driver/base/status.c
$(BUILD)/lib/weft/weft.vpi: $(patsubst %.c,$(BUILD)/obj/vpi/%.o,$(VPI_SOURCES) $(VPI_SHARED)) sim/vpi/module/exports.map
	@mkdir -p $(@D)
	$(CC) -shared -pthread -Wl,--gc-sections,--version-script=$(filter %.map,$^) $(filter %.o,$^) -lz -o $@

# One file, whose messages still name the lines of the sources.
$(BUILD)/lib/weft/weft_core.sv: $(RTL_CONTENT)
	@mkdir -p $(@D)
	for file in $(RTL_SOURCES); do echo "\`line 1 \"$$(basename $$file)\" 0" && cat $$file || exit 1; done > $@

# Every conformance case under 5,000 cycles, at each tested array size. `make unit` runs a share of them on Icarus.
SIGNOFFS += icarus-conformance
.PHONY: icarus-conformance
icarus-conformance:
	WEFT_TEST_ICARUS=1 $(MAKE) unit TEST=conformance
