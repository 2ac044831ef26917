# The Verilog, in the order that tools must read it: macros and the package come first.
RTL_MODULES = $(filter-out %/weft_assert.sv,$(sort $(wildcard rtl/*.sv)))
RTL_SOURCES = $(GEN)/weft_pkg.sv rtl/weft_assert.sv $(RTL_MODULES)
# What is made from the Verilog depends on this, and not on the files' dates.
RTL_CONTENT := $(GEN)/rtl.sha256
CONTENT_rtl = $(RTL_SOURCES)
PACKAGES += verilator
TEST_PACKAGES += iverilog
LINTS += lint-rtl

VERILATOR_LINT = verilator --lint-only -Wall --unroll-count 4 --top-module weft_core -DWEFT_ASSERTIONS $(RTL_SOURCES)

.PHONY: lint-rtl
lint-rtl: $(RTL_SOURCES)
	$(VERILATOR_LINT)
	$(VERILATOR_LINT) -GARRAY_SIZE=4
	$(VERILATOR_LINT) -GARRAY_SIZE=32 -GBUS_BYTES=8
	$(VERILATOR_LINT) -GARRAY_SIZE=8 -GBUS_BYTES=64
	iverilog -g2012 -DWEFT_ASSERTIONS -s weft_core -t null $(RTL_SOURCES)
