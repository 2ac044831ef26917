# Energy from gate-level switching: see docs/reference/energy.md.
ENERGY := $(BUILD)/energy
ENERGY_PYTHON := $(ENERGY)/venv/bin/python -B
ENERGY_CORES := $(addprefix $(ENERGY)/,reference smallest)
UNIT_SOURCES += tests/energy/switching.c

$(eval $(call exported_core,$(ENERGY)/reference,,))
$(eval $(call exported_core,$(ENERGY)/smallest,tests/signoff/smallest.cfg,))

$(ENERGY)/venv/ready: tests/energy/requirements.txt
ENVIRONMENTS += $(ENERGY)/venv/ready

$(ENERGY_CORES:=/netlist.json): %/netlist.json: %/synth/netlist.v
	yosys -q -f verilog $< -o $@

$(ENERGY_CORES:=/circuit.bin): %/circuit.bin: %/netlist.json $(addprefix tests/energy/,circuit.py library.py netlist.py) \
    | $(ENERGY)/venv/ready
	$(ENERGY_PYTHON) -m tests.energy.circuit $< $(LIBERTY) $(@D)

$(ENERGY_CORES:=/core_config.h): %/core_config.h: %/config.txt %/synth/netlist.v
	$(call core_identity,$<,,$*/synth/netlist.v) > $@

$(ENERGY_CORES:=/gates.so): %/gates.so: %/core_config.h $(wildcard tests/energy/*.[ch] sim/*.h) sim/rtl/core.h | $$(HEADERS)
	$(CC) $(CPPFLAGS) -I$* $(filter-out $(SANITIZE),$(CFLAGS)) -shared -Wl,-Bsymbolic $(filter %.c,$^) -o $@

$(BUILD)/tidy/tests/energy/gate_core.c.ok: $$(CORES)/built/core_config.h
$(BUILD)/tidy/tests/energy/gate_core.c.ok: TIDY_FLAGS = -I$(CORES)/built

.PHONY: energy energy-fit energy-cores
energy-cores: packages
	tests/need-packages $(SYNTH_PACKAGES)
	$(MAKE) $(JOBS) built $(ENERGY_CORES:=/circuit.bin) $(ENERGY_CORES:=/gates.so)

energy: energy-cores $$(EXAMPLES)/ready
	$(ENERGY_PYTHON) -m tests.energy.check $(EXAMPLES)/shapes $(ENERGY_CORES)

energy-fit: energy-cores
	$(ENERGY_PYTHON) -m tests.energy.fit $(ENERGY)/logic.csv $(ENERGY_CORES)
