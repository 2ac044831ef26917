# Yosys: the steps that synthesis and the proof of equivalence share. Reads EXPORT from the environment.
yosys -import
set here [file dirname [info script]]

# Leaves the core as word-wide operators and registers, with its hierarchy kept, and its SRAMs and clock gates as macros.
proc elaborate {} {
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

  # The shape of an adder tree depends on all that Yosys has done before, and the proof needs the same on both sides.
  # So the trees are built here, before the two flows part.
  techmap -autoproc -map $::here/booth.v {t:$mul}
  opt -nosdff -nodffe
  alumacc
  opt -nosdff -nodffe
  maccmap
}

# Brings the port to every module and clock gate. `add` passes over black boxes.
proc connect_test_enable {} {
  setattr -mod -unset blackbox =weft_clock_gate
  add -global_input test_enable_i 1
  setattr -mod -set blackbox 1 weft_clock_gate
}

proc expand_to_bits {} {
  techmap
  opt -fast -nosdff -nodffe
}
