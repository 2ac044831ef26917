# Yosys: maps the core to one-bit gates and flip-flops with no restructuring, so that a multiplexer still masks an X.
# Reads EXPORT and OUT from the environment.
yosys -import
foreach source [read [open $::env(EXPORT)/weft_core.f]] {
  set is_macro [expr {$source in {weft_sram.sv weft_clock_gate.sv}}]
  read_verilog -sv [expr {$is_macro ? "-lib" : "-defer"}] $::env(EXPORT)/$source
}
hierarchy -check -top weft_core
procs -norom
opt -nosdff -nodffe
wreduce
alumacc
opt_clean
techmap -extern {t:$macc}
techmap
opt -fast -nosdff -nodffe
setundef -zero
splitnets
opt_clean -purge
write_verilog -noattr $::env(OUT)/netlist.v
