# How Verilog becomes a core, for this build (rules.mk) and for `weft core` (edited.mk).
VERILATOR_INCLUDE = $(eval VERILATOR_INCLUDE := $$(shell verilator --getenv VERILATOR_ROOT)/include)$(VERILATOR_INCLUDE)
# A low unroll count leaves the array's loops to g++, which vectorises them. Initial values are drawn once, when a
# device opens, so `unique` costs no speed.
VERILATE = verilator --cc --prefix Vcore --top-module weft_core -O3 --x-assign fast --x-initial unique --unroll-count 4 \
  --trace --trace-max-array 1024 --trace-max-width 2048 --no-trace-params --timescale 1ns/1ns sim/rtl/tracing.vlt
# The fast array stands in for the synthesised one only at the sizes, and from the files, that were proved equivalent.
# $(call simulated,SOURCES,FILE OF FLAGS) makes that choice.
FAST_ARRAY := sim/rtl/fast_array.sv
FAST_ARRAY_PROOF := sim/rtl/fast_array.proven
PROVEN_SIZES := 4 8 16
simulated = $(if $(shell grep -qx $(PROVEN_SIZES:%=-e -GARRAY_SIZE=%) $(2) && \
  sha256sum --check --status $(FAST_ARRAY_PROOF) && echo proven),\
  $(patsubst rtl/units/matrix/weft_array.sv,$(FAST_ARRAY),$(1)),$(1))
ASSERTIONS := --assert -DWEFT_ASSERTIONS
# Verilated code is never sanitised, and its flags name no build folder, so that ccache serves every build.
CORE_INCLUDES = -isystem $(VERILATOR_INCLUDE) -isystem $(VERILATOR_INCLUDE)/vltstd
CORE_CXX = $(CXX) -std=c++17 $(ARCH) -fPIC -fvisibility=hidden -pthread -DVM_TRACE=1 $(CORE_INCLUDES)
VERILATOR_RUNTIME := verilated $(addprefix verilated_,vcd_c save threads dpi)
SRAM_WATCH := sim/rtl/sram_watch.sv
VERILATOR_INPUTS := sim/rtl/verilator.mk sim/rtl/tracing.vlt $(SRAM_WATCH) $(FAST_ARRAY) $(FAST_ARRAY_PROOF)

# $(call gather_verilated,FOLDER,PREFIX) leaves fast.cpp and slow.cpp in the folder. The code that runs each cycle is
# one file, so that g++ sees all of it. The rest is worth little compile time. Verilator traces a split array's
# elements as sum(3)(4), and those of any other as sum[3][4].
define gather_verilated
sed -Ei 's/("\w+)\(([0-9]+)\)\(([0-9]+)\)"/\1[\2][\3]"/' $(1)/$(2)__Trace*__Slow.cpp
cd $(1) && ls $(2)*.cpp | sed 's/.*/#include "&"/' > all.txt && \
  grep -Ev '__Slow|__Trace|__Syms|__Dpi' all.txt > fast.cpp && grep -vxFf fast.cpp all.txt > slow.cpp
endef

# $(call verilate_core,FOLDER,FILE OF FLAGS,SOURCES)
define verilate_core
rm -f $(1)/Vcore*
$(VERILATE) --Mdir $(1) -f $(2) $(call simulated,$(3),$(2)) $(SRAM_WATCH)
$(call gather_verilated,$(1),Vcore)
endef
