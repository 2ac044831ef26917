# Builds core.so for `weft core`, which runs it in a folder of its own. There `kit` is share/weft/core, `sim` is kit/sim,
# `rtl` is the user's Verilog, `flags` has the parameters, and `parameters.h` defines CORE_CONFIG.
CXX := $(shell command -v ccache) g++
include sim/rtl/verilator.mk

# A copy of rtl/ has subfolders and no package. What `make export` writes is flat, and has one.
FOUND := $(sort $(wildcard $(addsuffix /*.sv,rtl rtl/common rtl/bus rtl/control rtl/units rtl/units/*)))
FIRST := $(or $(filter %/weft_pkg.sv,$(FOUND)),kit/weft_pkg.sv) $(filter %/weft_assert.sv %/weft_types.sv,$(FOUND))
SOURCES := $(FIRST) $(filter-out $(FIRST),$(FOUND))
# The fast array's proof names files by their places in rtl/.
ifeq ($(wildcard rtl/units/matrix),)
simulated = $(1)
endif
COMPILE = $(CORE_CXX) -pipe -w -DVM_COVERAGE=0 -c $*.cpp

core.so: slow.o fast.o runtime.o core.o
	$(CXX) -shared -pthread -Wl,-Bsymbolic,--no-undefined $^ -o $@

# Warnings are printed and do not stop the build: an edit that is being tried out need not be tidy.
verilated:
	echo '$(ASSERTIONS) --savable -Wno-fatal' >> flags
	$(call verilate_core,.,flags,$(SOURCES))
	{ cat parameters.h; echo "#define CORE_HASH \"$$(cat $(SOURCES) | sha256sum | cut -c-64)\""; } > core_config.h

# The build's time counts for more here than the simulation's.
slow.o: %.o: verilated
	$(COMPILE) -O0
fast.o: %.o: verilated
	$(COMPILE) -Og
core.o: %.o: verilated
	ln -s sim/rtl/core.cpp
	$(COMPILE) -Og -I. -Ikit/include -include sim/rtl/hooks.h
runtime.o: %.o:
	printf '#include "%s.cpp"\n' $(VERILATOR_RUNTIME) > runtime.cpp
	$(COMPILE) -O0 -include sim/rtl/hooks.h

.PHONY: verilated
.SILENT:
