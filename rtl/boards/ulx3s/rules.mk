# The RISC-V system as a bitstream. MODEL and FIRMWARE replace the example's.
ULX3S := $(BUILD)/fpga/ulx3s
ULX3S_MODEL := $(or $(MODEL),rtl/boards/ulx3s/strokes.graph)
ULX3S_FIRMWARE := $(or $(FIRMWARE),rtl/boards/ulx3s/firmware.c)
ULX3S_SYSTEM := $(sort $(wildcard sim/soc/*.sv)) $(addprefix rtl/boards/ulx3s/,ulx3s.sv ulx3s_memory.sv) $(BUILD)/soc/VexRiscv.v
ULX3S_TOOLS := $(BUILD)/fpga/venv
LINTS += lint-ulx3s

# ---- The firmware

# The one block RAM shows in every 64 KiB. Its first 32 hold code, the next 8 data and stack, and the rest the image and
# the arena, at addresses that the core may use.
ULX3S_LAYOUT := __flash_size=0x8000 __ram=0x18000 __ram_size=0x2000 __stack_size=0x1000 \
  __external=0x10a000 __external_size=0x6000

$(ULX3S)/firmware.elf: $(ULX3S)/core/config.txt $$(BUILD)/bin/weft $$(SOC_LIB)/flags $$(SOC_KIT) always
	$(BUILD)/bin/weft compile '$(ULX3S_MODEL)' --config $< -o $(@D)/model.c > /dev/null
	$(firstword $(SOC_CC)) -I$(@D) '$(ULX3S_FIRMWARE)' $(@D)/model.c $(ULX3S_LAYOUT:%=-Wl,--defsym=%) \
	  -DPICOLIBC_INTEGER_PRINTF_SCANF @$(SOC_LIB)/flags -o $@

$(ULX3S)/firmware.hex: $(ULX3S)/firmware.elf
	riscv64-unknown-elf-objcopy -O binary --change-section-lma .images-0xf0000 --pad-to 0x20000 $< $(@D)/firmware.bin
	od -An -v --endian=little -tx8 -w8 $(@D)/firmware.bin $(UPDATE)

$(BUILD)/tidy/rtl/boards/ulx3s/firmware.c.ok: $(BUILD)/soc/example/model.c
$(BUILD)/tidy/rtl/boards/ulx3s/firmware.c.ok: TIDY_FLAGS = -I$(SOC)/example -Isim/soc/firmware

# ---- The bitstream

$(ULX3S_TOOLS)/ready: rtl/boards/ulx3s/requirements.txt
ENVIRONMENTS += $(ULX3S_TOOLS)/ready

CONTENT_ulx3s = $(ULX3S_SYSTEM) rtl/boards/ulx3s/synth.tcl
$(GEN)/ulx3s.sha256: $(BUILD)/soc/VexRiscv.v

# Yosys looks for firmware.hex where it runs.
$(ULX3S)/netlist.json: $(GEN)/ulx3s.sha256 $(ULX3S)/core.sv $(ULX3S)/firmware.hex
	echo 'Synthesising, which takes a few minutes.'
	cd $(@D) && SOURCES='$(abspath $(ULX3S_SYSTEM))' yosys -qq -l yosys.log -c $(abspath rtl/boards/ulx3s/synth.tcl)

# It sees only the folder that it runs in.
NEXTPNR = cd $(@D) && $(abspath $(ULX3S_TOOLS))/bin/yowasp-nextpnr-ecp5 -q --85k --package CABGA381 --speed 6 --freq 50

$(ULX3S)/placed.json: $(ULX3S)/netlist.json rtl/boards/ulx3s/ulx3s.lpf | $(ULX3S_TOOLS)/ready
	echo 'Placing. $(@D)/place.log shows the progress.'
	cp rtl/boards/ulx3s/ulx3s.lpf $(@D)
	$(NEXTPNR) -l place.log --json netlist.json --lpf ulx3s.lpf --no-route --placer static --write placed.json

# This fails if the clock misses 50 MHz, as it just does unless the slowest nets are routed again.
$(ULX3S)/routed.config: $(ULX3S)/placed.json
	echo 'Routing. $(@D)/route.log shows the progress.'
	$(NEXTPNR) -l route.log --json placed.json --no-pack --no-place --tmg-ripup --report routed.json --textcfg routed.config

$(ULX3S)/weft.bit: $(ULX3S)/routed.config
	cd $(@D) && $(abspath $(ULX3S_TOOLS))/bin/yowasp-ecppack --compress routed.config weft.bit

$(ULX3S)/summary.json: $(ULX3S)/weft.bit

# ---- Simulation of the netlist

ULX3S_BENCH := $(addprefix rtl/boards/ulx3s/,bench.sv cells.sv)

# The netlist is large and runs briefly, so optimising it would cost more than it saves.
$(ULX3S)/bench/Vbench: $(ULX3S)/netlist.json $(ULX3S_BENCH)
	echo 'Building the simulation of the netlist.'
	verilator --binary -Wno-fatal -Wno-lint -Wno-style -Wno-UNOPTFLAT --top-module bench --Mdir $(@D) --unroll-count 4 \
	  -MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0' $(ULX3S_BENCH) $(ULX3S)/netlist.v > $(ULX3S)/bench.log

.PHONY: fpga-simulate lint-ulx3s
fpga-simulate: fpga-packages
	$(MAKE) $(ULX3S)/bench/Vbench
	$(ULX3S)/bench/Vbench > $(ULX3S)/uart.txt || { cat $(ULX3S)/uart.txt; exit 1; }
	cat $(ULX3S)/uart.txt
	$(if $(MODEL)$(FIRMWARE),,diff rtl/boards/ulx3s/strokes.txt $(ULX3S)/uart.txt)

lint-ulx3s: $(ULX3S)/core.sv $(BUILD)/soc/VexRiscv.v
	verilator --lint-only --timing -Wall --unroll-count 4 --top-module bench -Wno-DECLFILENAME sim/soc/soc.vlt \
	  $< $(ULX3S_SYSTEM) $(ULX3S_BENCH)
