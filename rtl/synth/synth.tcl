# Yosys: maps the core to a cell library, with its hierarchy kept, and its SRAMs and clock gates left as macros.
# Reads EXPORT (a folder that `make export` wrote), LIBERTY and OUT from the environment.
source [file dirname [info script]]/front.tcl
set out $::env(OUT)
set liberty $::env(LIBERTY)

elaborate
techmap -max_iter 1 -map $here/gating.v {t:$dffe}
opt -nosdff -nodffe
techmap -map $here/gating.v {t:$_ORNOT_}
connect_test_enable
expand_to_bits
dfflibmap -liberty $liberty
techmap
abc -liberty $liberty -constr $here/abc.constr -script $here/abc.script
# ABC sees one module at a time, so it cannot know how far a control signal fans out beyond a port. Narrow ports
# get buffers, as do those that the source marks.
iopadmap -bits -inpad BUFX2 Y:A -outpad BUFX4 A:Y x:* s:1:8 %i a:broadcast %u w:clk_i %d
setundef -zero
splitnets
opt_clean -purge
read_liberty -lib $liberty
check -assert
select -assert-none {t:$*} {t:$paramod*} %d
write_verilog -noattr -noexpr $out/netlist.v
tee -q -o $out/area.txt stat -liberty $liberty

# For timing, each pin of a macro becomes a cell of macro_pins.lib.
read_liberty -lib $here/macro_pins.lib
techmap -map $here/macro_pins.v
opt_clean -purge
write_verilog -noattr -noexpr -simple-lhs $out/timing.v
