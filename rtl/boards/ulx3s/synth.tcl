# Yosys: maps the ULX3S's system to ECP5 cells. It runs in the board's build folder, and reads SOURCES, which are all
# but the core's, from the environment.
yosys -import

read_verilog -lib -specify +/ecp5/cells_sim.v +/ecp5/cells_bb.v
read_verilog -sv -defer core.sv {*}$::env(SOURCES)
hierarchy -check -top ulx3s

# A block RAM takes 6 ns to read, and lies far away. The path from the processor's tags to its registers has time for neither.
set small {*InstructionCache*/m:ways_0_tags *VexRiscv*/m:RegFilePlugin_regFile}
select -assert-count 2 {*}$small
setattr -set ram_style {"distributed"} {*}$small

# Wide LUTs would be more to route.
synth_ecp5 -abc9 -nowidelut -run coarse:check
opt_clean -purge
check -assert
tee -q -o cells.txt stat
blackbox =A:whitebox
write_json netlist.json

splitnets
opt_clean -purge
write_verilog -noattr netlist.v
