# Yosys: writes the source and the netlist as BLIF, for equivalence.py. Reads EXPORT, LIBERTY and OUT from the environment.
source [file dirname [info script]]/front.tcl

elaborate
connect_test_enable
expand_to_bits
dffunmap
# With the black box there, an SRAM's pins would be cut to their default widths.
delete =weft_sram
write_blif -cname -param $::env(OUT)/source.blif

design -reset
read_liberty $::env(LIBERTY)
read_verilog $::env(OUT)/netlist.v
write_blif -cname -param $::env(OUT)/netlist.blif
