# `make fpga BOARD=NAME`: see docs/reference/fpga.md. Each board's own rules make its summary.json.
BOARDS := ulx3s pynq-z2 kv260
FPGA := $(BUILD)/fpga

# The whole core as one file. The ASIC flow wants some small arrays as flip-flops, which would waste an FPGA's LUT RAM.
$(BOARDS:%=$(FPGA)/%/core.sv): %/core.sv: %/core/weft_core.f
	(echo '`define WEFT_NO_CLOCK_GATES'; cd $(<D) && sed 's/(\* mem2reg \*) //' $$(cat weft_core.f)) $(UPDATE)

# The fit is judged each time, so a failure shows again without another synthesis.
$(BOARDS:%=$(FPGA)/%/summary.json): rtl/boards/summary.py always
	/usr/bin/python3 -B $< $(notdir $(@D)) $(@D)

.PHONY: fpga fpga-packages
fpga-packages: packages
	tests/need-packages yosys $(if $(filter-out ulx3s,$(BOARD)),device-tree-compiler,$(SOC_PACKAGES))

fpga:
	$(if $(filter-out 1,$(words $(BOARD)))$(filter-out $(BOARDS),$(BOARD)),$(error BOARD must be one of: $(BOARDS)))
	$(if $(CONFIG),$(error a board's configuration is rtl/boards/$(BOARD)/core.cfg, so edit that in place of CONFIG))
	$(MAKE) fpga-packages
	$(MAKE) $(JOBS) $(FPGA)/$(BOARD)/summary.json
