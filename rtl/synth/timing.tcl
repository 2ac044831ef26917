# OpenSTA: the worst path into each unit, with an ideal clock and no wire load. Reads EXPORT, LIBERTY and OUT,
# and runs from the repository's root.
read_liberty $::env(LIBERTY)
read_liberty rtl/synth/macro_pins.lib
read_verilog $::env(OUT)/timing.v
link_design weft_core
read_sdc $::env(EXPORT)/weft_core.sdc
if {![check_setup -loops]} { puts "loop found" }

set period [get_property [get_clocks clk] period]
puts "period $period"
foreach end [find_timing_paths -path_delay max -group_count 1000000 -sort_by_slack] {
  set pin [get_full_name [[$end vertex] pin]]
  # The unit is the first two levels of the instance path, without indices.
  regsub -all {\[[0-9]+\]} [join [lrange [split [file dirname [file dirname $pin]] /] 0 1] /] {} unit
  if {![info exists seen($unit)]} {
    set seen($unit) 1
    puts [format "path %s %.2f %s %s" $unit [expr {$period - [$end slack] * 1e9}] \
        [get_full_name [get_property $end startpoint]] $pin]
  }
}
report_checks -path_delay max -group_count 10 -fields {fanout}
