# Sign-off: see docs/reference/signoff.md. This builds what the shards need, and plan.py says which needs what.
SIGNOFF := $(BUILD)/signoff
SIGNOFF_PACKAGES = $(PACKAGES) $(SYNTH_PACKAGES) libcunit1-dev python3-venv libpython3.11
TEST_PACKAGES += libpython3.11
SIGNOFF_TOOL = /usr/bin/python3 -B -m tests.signoff
WAIVERS ?= tests/signoff/waivers.txt
TESTS += signoff-quick

# ---- Cores

EXPORTED_SOURCES := $(addprefix $(BUILD)/export/,$(notdir $(RTL_SOURCES)))
$(EXPORTED_SOURCES): $(BUILD)/export/weft_core.f ;

# With splitting, Verilator 5.006 counts a function's branches before its arguments are set.
$(eval $(call verilated_core,exported,$(CONFIG),,$(ASSERTIONS) --coverage-line --coverage-user -fno-split,\
  $(EXPORTED_SOURCES) tests/signoff/points.sv))
$(eval $(call verilated_core,smallest,tests/signoff/smallest.cfg,,$(ASSERTIONS),$(RTL_SOURCES)))
$(eval $(call verilated_core,wide,tests/signoff/wide.cfg,,$(ASSERTIONS) -DWEFT_NO_CLOCK_GATES,$(RTL_SOURCES)))
$(eval $(call verilated_core,no-vector,,array_size=4 vector_lanes=0,$(ASSERTIONS),$(RTL_SOURCES)))
$(eval $(call verilated_core,mutants,,array_size=4,$(ASSERTIONS) -Wno-fatal -Wno-lint,$(SIGNOFF)/mutants.sv))
$(patsubst %,$(CORES)/%/fast.o,exported smallest wide no-vector mutants): CORE_OPTIMIZE = -O1

$(SIGNOFF)/mutants.sv: $(RTL_SOURCES) always
	@mkdir -p $(@D)
	/usr/bin/python3 -B tests/signoff/mutants.py "$${SEED:-1}" $(RTL_SOURCES) $(UPDATE)

$(SIGNOFF)/mutant-lane: $(SIGNOFF)/mutants.sv $$(LANE_NEEDS)
	$(call lane_bench,-Wno-fatal -Wno-lint)

# ---- Tools

$(SIGNOFF)/toggles.so: tests/signoff/toggles.c $(wildcard sim/*.h) sim/rtl/core.h | $$(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(filter-out $(SANITIZE),$(CFLAGS)) -shared $< -ldl -o $@

DIRECTED_SOURCES := tests/unit/main.c $(wildcard tests/unit/conformance*.c) tests/hardware/rig.c \
  $(addprefix tests/signoff/,control_port.c extremes.c meetings.c restarts.c)
$(SIGNOFF)/directed: $(call objects,$(DIRECTED_SOURCES)) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -lcunit -o $@

$(SIGNOFF)/venv/ready: tests/signoff/requirements.txt
ENVIRONMENTS += $(SIGNOFF)/venv/ready

# Without micromamba this makes nothing, and the shard says how to name a Verilator.
export CURRENT_VERILATOR ?= $(SIGNOFF)/verilator/bin/verilator
$(SIGNOFF)/verilator/bin/verilator:
	! command -v micromamba >/dev/null || micromamba create -q -y -p $(abspath $(SIGNOFF)/verilator) -c conda-forge verilator

# ---- Goals

# $(call plan_signoff,KIND) starts the run $(SIGNOFF)/KIND. Paths go through the environment, so that they stay text.
plan_signoff = $(SIGNOFF_TOOL) plan $(SIGNOFF)/$(1) $(1) --build $(BUILD) --seed "$${SEED:-1}" --only "$$SHARDS" \
  --config "$$CONFIG" --models "$${MODELS:-$(EXAMPLES)}" --verilator "$$CURRENT_VERILATOR" --targets '$(SIGNOFFS)'
report_signoff = $(SIGNOFF_TOOL) report $(SIGNOFF)/$(1) $(WAIVERS)
run_in_turn = for shard in $$(cat $(SIGNOFF)/$(1)/chosen.txt); do $(SIGNOFF_TOOL) shard $(SIGNOFF)/$(1) $$shard; done; true

.PHONY: signoff signoff-plan signoff-slurm signoff-report signoff-page signoff-quick signoff-software
signoff-plan:
	tests/need-packages $(SIGNOFF_PACKAGES)
	$(MAKE) $(JOBS) built $(BUILD)/export/weft_core.f
	$(call plan_signoff,full)

# A shard whose needs fail to build is missing from the report, which then fails.
signoff: signoff-plan
	$(MAKE) $(JOBS) -k -f Makefile -f $(SIGNOFF)/full/shards.mk signoff-shards || true
	$(call report_signoff,full)

signoff-slurm: signoff-plan
	$(MAKE) $(JOBS) -f Makefile -f $(SIGNOFF)/full/shards.mk signoff-needs
	sbatch --wait --array=1-$$(wc -l < $(SIGNOFF)/full/chosen.txt) --output=$(SIGNOFF)/full/slurm-%a.log \
	  tests/signoff/slurm-task $(SIGNOFF)/full || true
	$(call report_signoff,full)

signoff-report: $(RTL_CONTENT)
	$(call report_signoff,full)

# Only a run that passes leaves a page.
signoff-page: signoff-report
	cp $(SIGNOFF)/full/results.md docs/reference/signoff-results.md

signoff-quick: built $(BUILD)/export/weft_core.f $(BUILD)/tests/fuzz $(CORES)/size4.so $(CORES)/size16.so \
    $(addprefix $(SIGNOFF)/,directed venv/ready)
	$(SIGNOFF)/venv/bin/python -B -m pytest -q -p no:cacheprovider tests/signoff
	$(call plan_signoff,quick)
	$(call run_in_turn,quick)
	$(call report_signoff,quick)

# These shards call make themselves, so they take turns.
signoff-software: test-packages
	$(MAKE) $(JOBS) built $(BUILD)/export/weft_core.f
	$(call plan_signoff,software)
	+$(call run_in_turn,software)
	$(call report_signoff,software)
