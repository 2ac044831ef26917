# Yosys: maps the core to a cell library, with its hierarchy kept and its SRAMs left as macros.
# Reads EXPORT (a folder that `make export` wrote), LIBERTY and OUT from the environment.
yosys -import
set here [file dirname [info script]]
set out $::env(OUT)
set liberty $::env(LIBERTY)

foreach source [read [open $::env(EXPORT)/weft_core.f]] {
  read_verilog -sv [expr {$source eq "weft_sram.sv" ? "-lib" : "-defer"}] $::env(EXPORT)/$source
}
hierarchy -check -top weft_core

procs
select -assert-none {t:$dlatch} {t:$adlatch} {t:$dlatchsr} {t:$sr}
opt -nosdff
wreduce
opt_clean
alumacc
opt -nosdff
# Identical multipliers become instances of one module, which is then mapped once.
techmap -extern {t:$macc}
techmap
opt -fast -nosdff
dfflibmap -liberty $liberty
techmap
abc -liberty $liberty -constr $here/abc.constr -script $here/abc.script
setundef -zero
splitnets
opt_clean -purge
read_liberty -lib $liberty
check -assert
write_verilog -noattr -noexpr $out/netlist.v
tee -q -o $out/area.txt stat -liberty $liberty

# For timing, each SRAM pin becomes a cell of sram_pins.lib.
read_liberty -lib $here/sram_pins.lib
techmap -map $here/sram_pins.v
opt_clean -purge
write_verilog -noattr -noexpr -simple-lhs $out/timing.v
