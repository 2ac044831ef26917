# The Verilog, in the order that tools must read it: macros and the package come first.
RTL_HEADERS := rtl/common/weft_assert.sv rtl/common/weft_types.sv
RTL_FOLDERS := rtl rtl/common rtl/bus rtl/control rtl/units rtl/units/*
RTL_SOURCES = $(GEN)/weft_pkg.sv $(RTL_HEADERS) $(filter-out $(RTL_HEADERS),$(sort $(wildcard $(RTL_FOLDERS:=/*.sv))))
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
	$(VERILATOR_LINT) -GARRAY_SIZE=4 -GRESCALE_LANES=2 -DWEFT_NO_CLOCK_GATES
	$(VERILATOR_LINT) -GARRAY_SIZE=32 -GBUS_BYTES=8 -GVECTOR_LANES=0 -GADDRESS_BITS=64
	$(VERILATOR_LINT) -GARRAY_SIZE=8 -GBUS_BYTES=64 -GVECTOR_LANES=2 -GADDRESS_BITS=40
	iverilog -g2012 -DWEFT_ASSERTIONS -s weft_core -t null $(RTL_SOURCES)
