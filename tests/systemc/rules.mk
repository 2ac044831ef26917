# The cycle model's platforms, its sign-off against the Verilog, and its benchmarks.

# The example platform and the test of the sockets see only what is installed.
PLATFORMS := $(BUILD)/bin/platform $(BUILD)/tests/sockets
END_TO_END_NEEDS += $(PLATFORMS)
$(BUILD)/bin/platform: $(call objects,docs/examples/platform.cpp)
$(BUILD)/tests/sockets: $(call objects,tests/systemc/sockets.cpp)
$(call objects,docs/examples/platform.cpp tests/systemc/sockets.cpp): private CPPFLAGS = -I$(BUILD)/include
$(call objects,docs/examples/platform.cpp tests/systemc/sockets.cpp): private OPTIMIZE = -O0
$(PLATFORMS): $(BUILD)/lib/libweft.so
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $(filter %.o,$^) -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -lweft -lsystemc -o $@

.PHONY: platform
platform: all
	$(MAKE) $(BUILD)/bin/platform
	$(BUILD)/bin/platform

# Three array sizes at full speed, and for random programs two cores whose bus, array and SRAMs are far apart.
ACCURACY_SIZES := 8 16 32
$(foreach size,$(ACCURACY_SIZES),$(eval $(call verilated_core,plain$(size),,array_size=$(size),,$(RTL_SOURCES))))
$(eval $(call verilated_core,narrow-bus,,array_size=32 bus_bytes=8 rescale_lanes=2 address_bits=40 act_kib=24 weight_kib=24 acc_kib=16,,$(RTL_SOURCES)))
$(eval $(call verilated_core,wide-bus,,array_size=4 bus_bytes=64 address_bits=64 act_kib=8 weight_kib=8 acc_kib=2 vector_lanes=1,,$(RTL_SOURCES)))
$(CORES)/%-bus/fast.o: CORE_OPTIMIZE = -O1
core_list = $(subst $() ,:,$(abspath $(1:%=$(CORES)/%.so)))

# The sweep's estimate of area comes from the reference configuration, so these others test it.
AREAS := $(BUILD)/export $(addprefix $(BUILD)/area/,size4 size8 few-lanes)
$(eval $(call exported_core,$(BUILD)/area/size4,,array_size=4))
$(eval $(call exported_core,$(BUILD)/area/size8,,array_size=8))
$(eval $(call exported_core,$(BUILD)/area/few-lanes,,array_size=8 rescale_lanes=2 vector_lanes=0 bus_bytes=8 address_bits=64))
.PHONY: area-accuracy
area-accuracy: built $(AREAS:%=%/synth/report.txt)
	$(BENCH_PYTHON) tests/bench/area_accuracy.py $(AREAS)

SIGNOFFS += cycle-accuracy
BENCHES += bench-cycle-model bench-tuning
.PHONY: cycle-accuracy bench-cycle-model bench-tuning
cycle-accuracy: built $(BUILD)/tests/unit $(patsubst %,$(CORES)/%.so,$(ACCURACY_SIZES:%=plain%) narrow-bus wide-bus)
	WEFT_SEED_FACTOR=10 WEFT_CORE=$(call core_list,narrow-bus wide-bus) TEST=cycle_model. $(BUILD)/tests/unit
	WEFT_SEED_FACTOR=50 WEFT_CORE=$(call core_list,$(ACCURACY_SIZES:%=plain%)) TEST=cycle_model. $(BUILD)/tests/unit
	$(BENCH_PYTHON) tests/bench/cycle_accuracy.py $(ACCURACY_SIZES)

bench-cycle-model: built
	$(BENCH_PYTHON) tests/bench/cycle_speed.py

bench-tuning: built
	$(BENCH_PYTHON) tests/bench/tuning.py
