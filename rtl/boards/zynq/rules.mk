# A folder for Vivado, and Yosys's count of what the core takes.
ZYNQS := $(addprefix $(BUILD)/fpga/,pynq-z2 kv260)
ZYNQ_FILES := weft_zynq.v vivado.tcl board.tcl weft.xdc weft.dtso
LINTS += lint-zynq

$(foreach board,$(ZYNQS),$(addprefix $(board)/,$(ZYNQ_FILES))): $(BUILD)/fpga/%: $$(wildcard rtl/boards/$$* rtl/boards/zynq/$$(@F))
	install -Dm644 $< $@

$(ZYNQS:=/weft.dtbo): %.dtbo: %.dtso
	dtc -@ -I dts -O dtb -o $@ $<

$(ZYNQS:=/cells.txt): %/cells.txt: $(addprefix rtl/boards/zynq/,synth.tcl selects.v multiplexers.v) %/core.sv \
    %/weft_zynq.v %/board.tcl
	echo 'Synthesising, which takes a few minutes.'
	cd $(@D) && yosys -qq -l yosys.log -c $(abspath $<)

$(ZYNQS:=/summary.json): %/summary.json: %/cells.txt %/vivado.tcl %/weft.xdc %/weft.dtbo

.PHONY: lint-zynq
lint-zynq: $(BUILD)/fpga/kv260/core.sv
	verilator --lint-only -Wall -Wno-DECLFILENAME --unroll-count 4 --top-module weft_zynq $< +1364-2001ext+v \
	  rtl/boards/zynq/weft_zynq.v
