# Standalone Verilog for a configuration, and its area and clock.
LIBERTY ?= /usr/share/qflow/tech/osu018/osu018_stdcells.lib
SYNTH_PACKAGES := yosys opensta qflow-tech-osu018
CONTENT_flow := $(wildcard rtl/synth/*.*)

# $(eval $(call exported_core,FOLDER,FILE,SETTINGS)) gives rules for FOLDER/weft_core.f and FOLDER/synth/report.txt.
# FILE is a configuration file or nothing, and SETTINGS are changes to it such as array_size=4. The configuration
# becomes the package's defaults, so the export needs no flags.
define exported_core
$(1)/config.txt: $$$$(CONFIGURE) always
	@mkdir -p $$(@D)
	$$(CONFIGURE) flags '$(2)' $(3) | sed 's/^-G//; s/=/ = /' | tr A-Z a-z $$(UPDATE)

$(1)/weft_core.f: $(1)/config.txt $(RTL_CONTENT) $(GEN)/flow.sha256
	rm -f $(1)/*.sv
	cp $$(RTL_SOURCES) rtl/synth/weft_core.sdc $(1)
	sed -i "$$$$(tr a-z A-Z < $$< | sed 's|\(.*\) = \(.*\)|s/DEFAULT_\1 = [0-9]*/DEFAULT_\1 = \2/|')" $(1)/weft_pkg.sv
	{ echo "weft $(VERSION)"; echo "rtl $$$$(cat $$(RTL_SOURCES) | sha256sum | cut -c-64)"; \
	  echo "export $$$$(cd $(1) && cat $$(notdir $$(RTL_SOURCES)) | sha256sum | cut -c-64)"; verilator --version; \
	  cat $$<; } > $(1)/provenance.txt
	cd $(1) && verilator --xml-only --xml-output core.xml --Mdir . --top-module weft_core $$(notdir $$(RTL_SOURCES))
	awk -f rtl/synth/srams.awk $(1)/core.xml > $(1)/srams.csv
	rm $(1)/core.xml
	printf '%s\n' $$(notdir $$(RTL_SOURCES)) > $$@

$(1)/synth/%: export EXPORT = $(1)
$(1)/synth/%: export OUT = $(1)/synth
# Synthesis is slow, so it follows what its inputs hold and not their times.
$(1)/synth/inputs.txt: $(1)/weft_core.f always
	@mkdir -p $$(@D)
	{ echo "export $$$$(cd $(1) && cat $$$$(cat weft_core.f) | sha256sum | cut -c-64)"; \
	  cat $(addprefix rtl/synth/,front.tcl synth.tcl booth.v gating.v abc.script abc.constr macro_pins.v) | sha256sum; echo $(LIBERTY); } $$(UPDATE)

$(1)/synth/netlist.v: $(1)/synth/inputs.txt
	tests/need-packages $(SYNTH_PACKAGES)
	LIBERTY=$(LIBERTY) yosys -q -l $$(@D)/yosys.log -c rtl/synth/synth.tcl

$(1)/synth/report.txt: $(1)/synth/netlist.v $(GEN)/flow.sha256
	LIBERTY=$(LIBERTY) sta -no_splash -exit rtl/synth/timing.tcl > $$(@D)/timing.txt 2>&1
	rm -f $$(@D)/summary.json
	awk -v summary=$$(@D)/summary.json -f rtl/synth/report.awk $$< $$(@D)/area.txt $$(@D)/timing.txt $(1)/srams.csv \
	  > $$@ || { cat $$@; exit 1; }

$(1)/synth/netlist.blif: $(1)/synth/netlist.v rtl/synth/equivalence.tcl
	LIBERTY=$(LIBERTY) yosys -q -c rtl/synth/equivalence.tcl

$(1)/synth/gates.v: $(1)/synth/netlist.blif rtl/synth/gates.py
	/usr/bin/python3 -B -m rtl.synth.gates $$< $(LIBERTY:.lib=.v) > $$@
	cat $(1)/weft_sram.sv $(1)/weft_clock_gate.sv >> $$@
endef

$(eval $(call exported_core,$(BUILD)/export,$(CONFIG),))
$(foreach board,$(BOARDS),$(eval $(call exported_core,$(FPGA)/$(board)/core,rtl/boards/$(board)/core.cfg,)))

# Written out, this goal's name would be read as make's own directive.
EXPORT_GOAL := export
.PHONY: $(EXPORT_GOAL) synth equivalence
$(EXPORT_GOAL): packages
	$(MAKE) $(BUILD)/export/weft_core.f $(EXPORTS)
	echo 'wrote $(BUILD)/export: see weft_core.f, weft_core.sdc and srams.csv'
synth: $(EXPORT_GOAL)
	echo 'Synthesising; at the reference size this takes a few minutes.'
	$(MAKE) $(BUILD)/export/synth/report.txt
	cat $(BUILD)/export/synth/report.txt
equivalence: $(EXPORT_GOAL)
	$(MAKE) $(BUILD)/export/synth/netlist.blif
	/usr/bin/python3 -B -m rtl.synth.equivalence $(BUILD)/export/synth
