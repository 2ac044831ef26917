# The Verilated cores. `make CONFIG=FILE` sets the configuration of the one inside the library.
LIB_SOURCES += $(wildcard sim/rtl/*.c)
CONFIGURE := $(GEN)/configure

$(CONFIGURE): driver/tools/install/configure.c \
  $(addprefix driver/base/hosted/,config_file.c lines.c text.c file.c file_claims.c pool.c) \
  $(addprefix driver/base/,status.c config.c) $(GEN)/spec_tables.c $(GEN)/weft_spec.h
	$(CC) -std=c11 -Idriver/base -I$(GEN) $(CPPFLAGS) $(filter %.c,$^) -lm -o $@

# $(call core_identity,FILE,SETTINGS,SOURCES) prints the header that gives a core's configuration and its Verilog's hash.
core_identity = { $(CONFIGURE) header '$(1)' $(2) && echo "\#define CORE_HASH \"$$(cat $(3) | sha256sum | cut -c-64)\""; }

GENERATED += $(GEN)/built.h
$(GEN)/built.h: $(CONFIGURE) $(RTL_SOURCES) always
	$(call core_identity,$(CONFIG),,$(RTL_SOURCES)) $(UPDATE)

CORES := $(BUILD)/cores
include sim/rtl/verilator.mk
CORE_RUNTIME := $(VERILATOR_RUNTIME:%=$(CORES)/runtime/%.o)
CORE_OPTIMIZE = -O3

$(CORES)/runtime/%.o: sim/rtl/hooks.h
	@mkdir -p $(@D)
	$(CORE_CXX) -O2 -w -include $< -c $(VERILATOR_INCLUDE)/$*.cpp -o $@

$(CORES)/%/fast.o: $(CORES)/%/verilated
	$(call progress,compiling the core "$*")
	cd $(@D) && $(CORE_CXX) $(CORE_DEFINES) $(CORE_OPTIMIZE) -w -c fast.cpp
$(CORES)/%/slow.o: $(CORES)/%/verilated
	cd $(@D) && $(CORE_CXX) $(CORE_DEFINES) -O0 -w -c slow.cpp
$(CORES)/%/core.o: sim/rtl/core.cpp $(CORES)/%/verilated $(wildcard sim/*.h) sim/rtl/core.h sim/rtl/hooks.h \
    sim/rtl/pins.hpp | $$(HEADERS)
	$(CORE_CXX) $(CORE_DEFINES) $(CPPFLAGS) -isystem $(@D) -O2 -Wall -Wextra -Werror -include sim/rtl/hooks.h -c $< -o $@

core_objects = $(addprefix $(CORES)/$(1)/,fast.o slow.o core.o) $(CORE_RUNTIME)

# $(eval $(call verilated_core,NAME,FILE,SETTINGS,FLAGS,SOURCES)) gives the rules for $(CORES)/NAME.so, which a device
# loads through its `core` option or WEFT_CORE.
#   FILE      a configuration file, or nothing for the reference configuration
#   SETTINGS  changes to it, such as array_size=4
#   FLAGS     for Verilator, such as $(ASSERTIONS) or --coverage
#   SOURCES   the Verilog, in order
# Set CORE_OPTIMIZE on $(CORES)/NAME/fast.o to trade speed for compile time.
define verilated_core
$(CORES)/$(1)/flags: $(CONFIGURE) always
	@mkdir -p $$(@D)
	{ $(CONFIGURE) flags '$(2)' $(3) && echo '$(4) $(if $(filter --coverage%,$(4)),,--savable)'; } $$(UPDATE)

$(CORES)/$(1)/core_config.h: $(CONFIGURE) $(5) always
	@mkdir -p $$(@D)
	$$(call core_identity,$(2),$(3),$(5)) $$(UPDATE)

# It follows the hash in core_config.h, so a core is always made from the Verilog that it names.
$(CORES)/$(1)/verilated: $(addprefix $(CORES)/$(1)/,flags core_config.h) $(VERILATOR_INPUTS)
	$$(call progress,verilating the core "$(1)")
	$$(call verilate_core,$$(@D),$$<,$(5))
	touch $$@

$(CORES)/$(1)/%.o: CORE_DEFINES = -DVM_COVERAGE=$(if $(filter --coverage%,$(4)),1,0)

$(CORES)/$(1).so: $(call core_objects,$(1)) $(if $(filter --coverage%,$(4)),$(CORES)/runtime/verilated_cov.o)
	$$(CXX) -shared -pthread -Wl,-Bsymbolic,--no-undefined $$^ -o $$@
endef

$(eval $(call verilated_core,built,$(CONFIG),,,$(RTL_SOURCES)))
LIB_OBJECTS += $(call core_objects,built)

# The built-in core is compiled twice, the second time with a profile of the first. `make GUIDED=` skips that.
GUIDED ?= yes
ifneq ($(GUIDED),)
TRAINING := $(CORES)/built/training
TRAINED_WITH = $(filter-out $(CORES)/built/fast.o,$(CLI_OBJECTS) $(VECTORS_OBJECTS) $(LIB))
$(CORES)/built/fast.o: $(CORES)/built/fast.gcda
$(CORES)/built/fast.o: private CORE_OPTIMIZE += -fprofile-use -fprofile-partial-training
$(TRAINING)/fast.o: $(CORES)/built/verilated
	$(call progress,compiling the core "built" to profile it)
	@mkdir -p $(@D)
	cd $(CORES)/built && $(CORE_CXX) $(CORE_DEFINES) $(CORE_OPTIMIZE) -w -fprofile-generate -fprofile-update=single \
	  -c fast.cpp -o training/fast.o

# The runs may fail, since Verilog with a bug must still build for its waves to be seen.
$(CORES)/built/fast.gcda: $(TRAINING)/fast.o | $$(TRAINED_WITH)
	$(CXX) $(LDFLAGS) $< $(TRAINED_WITH) $(LDLIBS) -lgcov -o $(TRAINING)/weft
	rm -f $(TRAINING)/fast.gcda
	for run in 'gemm --size 128x128x256' 'check tests/validation/vector.graph' \
	    'sweep docs/examples/topology.csv -o $(TRAINING)/sweep.csv'; do \
	  env -i timeout 60 $(TRAINING)/weft $$run --backend rtl; done > $(TRAINING)/log 2>&1; true
	touch $(TRAINING)/fast.gcda && cp $(TRAINING)/fast.gcda $@
endif

SYNTHESISED_ARRAY := rtl/units/matrix/weft_array.sv rtl/units/matrix/weft_cell.sv rtl/common/weft_delay.sv
.PHONY: prove-array
prove-array:
	tests/need-packages yosys
	for size in $(PROVEN_SIZES); do echo "proving the fast array at size $$size"; \
	  SIZE=$$size SYNTHESISED='$(SYNTHESISED_ARRAY)' FAST=$(FAST_ARRAY) yosys -q -c sim/rtl/prove_array.tcl || exit; done
	sha256sum $(FAST_ARRAY) $(SYNTHESISED_ARRAY) > $(FAST_ARRAY_PROOF)

# The reference configuration at each array size, with assertions. Tests run them for seconds only.
$(foreach size,4 8 16 32,$(eval $(call verilated_core,size$(size),,array_size=$(size),$(ASSERTIONS),$(RTL_SOURCES))))
$(CORES)/size%/fast.o: CORE_OPTIMIZE = -O1

$(BUILD)/tidy/sim/rtl/core.cpp.ok: $(CORES)/built/verilated
$(BUILD)/tidy/sim/rtl/core.cpp.ok: TIDY_FLAGS = $(CORE_INCLUDES) -isystem $(CORES)/built -include sim/rtl/hooks.h

# What `weft core` builds a user's Verilog with, laid out as in the checkout.
CORE_KIT := $(addprefix share/weft/core/,$(VERILATOR_INPUTS) $(addprefix sim/rtl/,edited.mk core.cpp core.h hooks.h pins.hpp) \
  $(addprefix sim/,axi.h backend.h bench.h memory.h) $(filter-out $(GEN)/%,$(RTL_SOURCES)) weft_pkg.sv \
  $(patsubst %,include/weft_%.h,sim isa platform spec status))
INSTALLED += $(CORE_KIT)
ALL += $(addprefix $(BUILD)/,$(CORE_KIT))

$(BUILD)/share/weft/core/include/%: $(BUILD)/include/%
	install -Dm644 $< $@
$(BUILD)/share/weft/core/weft_pkg.sv: $(GEN)/weft_pkg.sv
	install -Dm644 $< $@
$(BUILD)/share/weft/core/%: %
	install -Dm644 $< $@
