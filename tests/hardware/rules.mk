# Programs that are built by hand or at random, for the unit tests and for build/tests/fuzz.
HARDWARE_TEST_OBJECTS := $(call objects,$(addprefix tests/hardware/,trial.c write_watch.c random_program.c differential.c))

$(BUILD)/tests/unit: $(HARDWARE_TEST_OBJECTS) $(call objects,tests/hardware/rig.c)

# Unit tests run the cores with assertions. A choice of UNITS that has no need of other sizes spares building them.
WEFT_TEST_SIZES ?= 4 16
TEST_CORES = $(if $(filter tests/unit/conformance% %/random_programs.c,$(UNITS)), \
  $(WEFT_TEST_SIZES:%=$(CORES)/size%.so))
UNIT_NEEDS += $(TEST_CORES)
export WEFT_TEST_SIZES
unit: export WEFT_CORE ?= $(subst $() ,,$(addsuffix :,$(abspath $(TEST_CORES))))

$(BUILD)/tests/fuzz: $(call objects,tests/hardware/fuzz.c) $(HARDWARE_TEST_OBJECTS) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@
