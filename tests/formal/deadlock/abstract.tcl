# Yosys: writes core.il, the flat core without its datapaths, and reads SOURCES and SETTINGS from the environment.
yosys -import
read_verilog -sv -formal -defer {*}[split $::env(SOURCES) \n]
chparam {*}$::env(SETTINGS) {$abstract\weft_core}
hierarchy -top weft_core

# What these compute may be anything.
set datapaths {weft_array weft_lane weft_rescale weft_vector_lane weft_align weft_store weft_counters}
blackbox {*}[lmap name $datapaths {string cat *$name*}]
procs -norom
# Products by a power of two become shifts, and stay.
opt_expr {t:$mul}
cutpoint {t:$mul} {*}[lmap name $datapaths {string cat t:*$name*}]
# The harness reads signals that the abstract core does not.
setattr -set keep 1 w:* {w:*$*} %d
opt_clean
flatten
hierarchy -top weft_core
setattr -unset keep
write_rtlil core.il
