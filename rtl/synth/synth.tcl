# Yosys: maps the core to a cell library, with its hierarchy kept, and its SRAMs and clock gates left as macros.
# Reads EXPORT (a folder that `make export` wrote), LIBERTY and OUT from the environment.
yosys -import
set here [file dirname [info script]]
set out $::env(OUT)
set liberty $::env(LIBERTY)

# Yosys 0.23 gets some widths wrong, which shows as a port that does not fit.
logger -werror {Resizing cell port|out of bounds|implicitly declared}

foreach source [read [open $::env(EXPORT)/weft_core.f]] {
  set is_macro [expr {$source in {weft_sram.sv weft_clock_gate.sv}}]
  read_verilog -sv [expr {$is_macro ? "-lib" : "-defer"}] $::env(EXPORT)/$source
}
hierarchy -check -top weft_core

procs -norom
select -assert-none {t:$dlatch} {t:$adlatch} {t:$dlatchsr} {t:$sr}
# A delay line's enable and some of its bits are often constants.
flatten {t:*weft_delay*}
hierarchy -top weft_core
opt -nosdff
wreduce
opt_clean

techmap -max_iter 1 -map $here/gating.v {t:$dffe}
opt -nosdff -nodffe
techmap -map $here/gating.v {t:$_ORNOT_}
add -global_input test_enable_i 1

techmap -autoproc -map $here/booth.v {t:$mul}
opt -nosdff -nodffe
alumacc
opt -nosdff -nodffe
techmap
opt -fast -nosdff -nodffe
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
