# Programs that are built by hand or at random, for the unit tests and for build/tests/fuzz.
HARDWARE_TEST_OBJECTS := $(call objects,$(addprefix tests/hardware/,trial.c random_program.c differential.c))

$(BUILD)/tests/unit: $(HARDWARE_TEST_OBJECTS)

$(BUILD)/tests/fuzz: $(call objects,tests/hardware/fuzz.c) $(HARDWARE_TEST_OBJECTS) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@
