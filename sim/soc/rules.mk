# The simulated RISC-V system and its firmware. Plain `make` needs none of this.
SOC := $(BUILD)/soc
SOC_PACKAGES := gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf python3-venv
TEST_PACKAGES += $(SOC_PACKAGES) yosys
LINTS += lint-soc

# ---- The hardware

$(SOC)/venv/ready: sim/soc/requirements.txt
ENVIRONMENTS += $(SOC)/venv/ready
.SECONDARY: $(SOC)/venv/ready
$(SOC)/VexRiscv.v: $(SOC)/venv/ready
	cp $(SOC)/venv/lib/*/site-packages/pythondata_cpu_vexriscv/verilog/VexRiscv_IMAC.v $@
	rm -rf $(SOC)/venv

# The configuration becomes the package's defaults, so the system need not pass on the core's parameters.
$(SOC)/weft_pkg.sv: $(GEN)/weft_pkg.sv $$(CONFIGURE) always
	@mkdir -p $(@D)
	sed "$$($(CONFIGURE) flags '$(CONFIG)' | sed 's|-G\(.*\)=\(.*\)|s/DEFAULT_\1 = [0-9]*/DEFAULT_\1 = \2/|')" $< $(UPDATE)

SOC_SOURCES = $(patsubst $(GEN)/weft_pkg.sv,$(SOC)/weft_pkg.sv,$(RTL_SOURCES)) \
  $(sort $(wildcard sim/soc/*.sv)) $(SOC)/VexRiscv.v
CONTENT_soc = $(SOC_SOURCES) sim/soc/soc.vlt $(VERILATOR_INPUTS)
$(GEN)/soc.sha256: $(SOC)/weft_pkg.sv $(SOC)/VexRiscv.v

$(SOC)/core_config.h: $(GEN)/built.h
	install -Dm644 $< $@

$(SOC)/verilated: $(GEN)/soc.sha256 $(SOC)/core_config.h $(CORES)/built/flags
	$(call progress,verilating the system)
	rm -f $(@D)/Vsoc*
	$(VERILATE) --prefix Vsoc --top-module soc --Mdir $(@D) sim/soc/soc.vlt \
	  $(call simulated,$(SOC_SOURCES),$(CORES)/built/flags)
	$(call gather_verilated,$(@D),Vsoc)
	touch $@

$(SOC)/fast.o: $(SOC)/verilated
	$(call progress,compiling the system)
	cd $(@D) && $(CORE_CXX) $(CORE_OPTIMIZE) -w -c fast.cpp
$(SOC)/slow.o: $(SOC)/verilated
	cd $(@D) && $(CORE_CXX) -O0 -w -c slow.cpp

SOC_MODEL_FLAGS = $(CORE_INCLUDES) -isystem $(SOC) -include sim/rtl/hooks.h
$(call objects,sim/soc/model.cpp) $(BUILD)/tidy/sim/soc/model.cpp.ok: $(SOC)/verilated
$(call objects,sim/soc/model.cpp): private CPPFLAGS += $(SOC_MODEL_FLAGS)
$(BUILD)/tidy/sim/soc/model.cpp.ok: TIDY_FLAGS = $(SOC_MODEL_FLAGS)

SOC_OBJECTS := $(call objects,$(wildcard sim/soc/*.c sim/soc/*.cpp)) $(SOC)/fast.o $(SOC)/slow.o

.PHONY: lint-soc
lint-soc: $(GEN)/soc.sha256
	verilator --lint-only -Wall --unroll-count 4 --top-module soc sim/soc/soc.vlt $(SOC_SOURCES)

# ---- The firmware

# The older ISA specification has the CSR instructions in its base, and names a build of picolibc that Debian has.
SOC_CC := riscv64-unknown-elf-gcc -misa-spec=2.2 -march=rv32imac -mabi=ilp32 -Os -g --specs=picolibc.specs
SOC_LIB := $(BUILD)/lib/soc
$(eval $(call runtime_library,$(SOC)/rv32,SOC_CC))
SOC_FIRMWARE := $(patsubst %,$(SOC)/rv32/runtime/%.o,$(wildcard sim/soc/firmware/*.c))
SOC_KIT := $(addprefix $(SOC_LIB)/,libweft_rt.a board.o soc.ld weft_soc.h)

$(SOC_LIB)/libweft_rt.a: $(SOC)/rv32/libweft_rt.a
	install -Dm644 $< $@
$(SOC_LIB)/board.o: $(filter %/board.c.o,$(SOC_FIRMWARE))
	install -Dm644 $< $@
$(SOC_LIB)/soc.ld $(SOC_LIB)/weft_soc.h: $(SOC_LIB)/%: sim/soc/firmware/%
	install -Dm644 $< $@

# All that GCC needs after a user's own sources. The release build of picolibc copies words, and the other only bytes.
$(SOC_LIB)/flags: $(SOC_KIT) always
	printf '%s\n' $(wordlist 2,$(words $(SOC_CC)),$(SOC_CC)) --picolibc-buildtype=release --crt0=hosted \
	  '"-I$(abspath $(BUILD))/include"' '"-I$(abspath $(@D))"' '"-L$(abspath $(@D))"' \
	  -Tsoc.ld -l:board.o -lweft_rt -lm $(UPDATE)

$(SOC)/monitor.elf: $(filter %/monitor.c.o,$(SOC_FIRMWARE)) $(SOC_LIB)/flags $(SOC_KIT)
	$(firstword $(SOC_CC)) $< @$(SOC_LIB)/flags -o $@

$(BUILD)/tidy/sim/soc/firmware/%.ok: TIDY_FLAGS = --target=riscv32-unknown-elf \
  -isystem /usr/lib/picolibc/riscv64-unknown-elf/include

# The example includes a model's header, and any model's will do for the linter.
$(BUILD)/tidy/docs/examples/firmware.c.ok: $(SOC)/example/model.c
$(BUILD)/tidy/docs/examples/firmware.c.ok: TIDY_FLAGS = -I$(SOC)/example -Isim/soc/firmware
$(SOC)/example/model.c: docs/examples/matmul.s $(BUILD)/bin/weft
	@mkdir -p $(@D)
	$(BUILD)/bin/weft asm $< -o $@ >/dev/null
