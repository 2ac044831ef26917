# Programs that are built by hand or at random, for the unit tests and for build/tests/fuzz.
$(BUILD)/tests/unit: $(call objects,tests/hardware/rig.c)

# Unit tests run the cores with assertions. A choice of UNITS that has no need of other sizes spares building them.
WEFT_TEST_SIZES ?= 4 16
TEST_CORES = $(if $(filter tests/unit/conformance% %/random_programs.c,$(UNITS)), \
  $(WEFT_TEST_SIZES:%=$(CORES)/size%.so))
UNIT_NEEDS += $(TEST_CORES)
export WEFT_TEST_SIZES
unit: export WEFT_CORE ?= $(subst $() ,,$(addsuffix :,$(abspath $(TEST_CORES))))

$(BUILD)/tests/fuzz: $(call objects,tests/hardware/fuzz.c) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

# One lane of the vector unit against the processor: build/tests/lane SEED OPERANDS.
LANE := $(BUILD)/tests/lane
LANE_FOLDER = $(BUILD)/cores/$(@F)
LANE_NEEDS = tests/hardware/lane.cpp $(call objects,sim/func/functions.c) $(CORE_RUNTIME)
# $(call lane_bench,FLAGS) is the recipe, whose Verilog is the target's prerequisites.
define lane_bench
@mkdir -p $(@D) $(LANE_FOLDER)
rm -f $(LANE_FOLDER)/Vlane*
verilator --cc -O3 $(1) --prefix Vlane --top-module weft_vector_lane --Mdir $(LANE_FOLDER) $(filter %.sv,$^)
cd $(LANE_FOLDER) && cat Vlane*.cpp > all.cpp && $(CORE_CXX) -O2 -w -c all.cpp
$(CORE_CXX) $(CPPFLAGS) -isystem $(LANE_FOLDER) -O2 -Wall -Wextra -Werror -include sim/rtl/hooks.h $(filter %.cpp %.o,$^) \
  $(LANE_FOLDER)/all.o -o $@
endef

$(LANE): $(GEN)/weft_pkg.sv rtl/units/vector/weft_vector_lane.sv $$(LANE_NEEDS)
	$(call lane_bench,)

TESTS += lane-quick
SIGNOFFS += lane-full
.PHONY: lane-quick lane-full
lane-quick: $(LANE)
	$< $${SEED:-1} 300000
lane-full: $(LANE)
	$< $${SEED:-1} 100000000

$(BUILD)/tidy/tests/hardware/lane.cpp.ok: $(LANE)
$(BUILD)/tidy/tests/hardware/lane.cpp.ok: TIDY_FLAGS = $(CORE_INCLUDES) -isystem $(BUILD)/cores/lane -include sim/rtl/hooks.h

# `weft fuzz` against mutants of the Verilog. They share one core, which has no assertions to help it.
MUTANT_SEED ?= 2026
.PHONY: bench-fuzz
BENCHES += bench-fuzz
$(GEN)/fuzzed_mutants.sv: $(RTL_CONTENT) always
	$(BENCH_PYTHON) tests/bench/fuzzing.py sources $(MUTANT_SEED) $(UPDATE)
$(eval $(call verilated_core,fuzzed-mutants,,array_size=4,-Wno-fatal -Wno-lint,$(GEN)/fuzzed_mutants.sv))
$(CORES)/fuzzed-mutants/fast.o: CORE_OPTIMIZE = -O1
bench-fuzz: built $(BUILD)/tests/fuzz $(BUILD)/signoff/directed $(CORES)/fuzzed-mutants.so
	$(BENCH_PYTHON) tests/bench/fuzzing.py measure $(MUTANT_SEED) $(CORES)/fuzzed-mutants.so
