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
VERILATOR_INCLUDE = $(eval VERILATOR_INCLUDE := $$(shell verilator --getenv VERILATOR_ROOT)/include)$(VERILATOR_INCLUDE)
# A low unroll count leaves the array's loops to g++, which vectorises them. Initial values are drawn once, when a
# device opens, so `unique` costs no speed.
VERILATE = verilator --cc --prefix Vcore --top-module weft_core -O3 --x-assign fast --x-initial unique --unroll-count 4 \
  --trace --trace-max-array 1024 --trace-max-width 2048 --no-trace-params --timescale 1ns/1ns sim/rtl/tracing.vlt
# The fast array stands in for the synthesised one only at the sizes, and from the files, that were proved equivalent.
FAST_ARRAY := sim/rtl/fast_array.sv
FAST_ARRAY_PROOF := sim/rtl/fast_array.proven
PROVEN_SIZES := 4 8 16
simulated = $(if $(shell grep -qx $(PROVEN_SIZES:%=-e -GARRAY_SIZE=%) $(2) && \
  sha256sum --check --status $(FAST_ARRAY_PROOF) && echo proven),\
  $(patsubst rtl/units/matrix/weft_array.sv,$(FAST_ARRAY),$(1)),$(1))
# Verilator traces a split array's elements as sum(3)(4), and those of any other as sum[3][4].
NAME_SPLIT_ARRAYS = sed -Ei 's/("\w+)\(([0-9]+)\)\(([0-9]+)\)"/\1[\2][\3]"/'
ASSERTIONS := --assert -DWEFT_ASSERTIONS
# Verilated code is never sanitised, and its flags name no build folder, so that ccache serves every build.
CORE_INCLUDES = -isystem $(VERILATOR_INCLUDE) -isystem $(VERILATOR_INCLUDE)/vltstd
CORE_CXX = $(CXX) -std=c++17 $(ARCH) -fPIC -fvisibility=hidden -pthread -DVM_TRACE=1 $(CORE_INCLUDES)
CORE_RUNTIME := $(patsubst %,$(CORES)/runtime/verilated%.o,_vcd_c _save _threads _dpi) $(CORES)/runtime/verilated.o
CORE_OPTIMIZE = -O3

$(CORES)/runtime/%.o: sim/rtl/hooks.h
	@mkdir -p $(@D)
	$(CORE_CXX) -O2 -w -include $< -c $(VERILATOR_INCLUDE)/$*.cpp -o $@

# The code that runs each cycle is one file, so that g++ sees all of it. The rest is worth little compile time.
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
$(CORES)/$(1)/verilated: $(addprefix $(CORES)/$(1)/,flags core_config.h) sim/rtl/rules.mk sim/rtl/tracing.vlt \
    $(FAST_ARRAY) $(FAST_ARRAY_PROOF)
	$$(call progress,verilating the core "$(1)")
	rm -f $$(@D)/Vcore*
	$$(VERILATE) --Mdir $$(@D) -f $$< $$(call simulated,$(5),$$<)
	$$(NAME_SPLIT_ARRAYS) $$(@D)/Vcore__Trace*__Slow.cpp
	cd $$(@D) && ls Vcore*.cpp | sed 's/.*/#include "&"/' > all.txt && \
	  grep -Ev '__Slow|__Trace|__Syms|__Dpi' all.txt > fast.cpp && grep -vxFf fast.cpp all.txt > slow.cpp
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
