# Yosys: proves that two descriptions of weft_array give the same sums for all inputs, if their registers wake alike.
# It merges logic and registers that are provably the same until nothing is left to tell the two apart.
# Reads SIZE, SYNTHESISED and FAST (lists of files) from the environment.
yosys -import

foreach {name files} [list synthesised $::env(SYNTHESISED) fast $::env(FAST)] {
  read_verilog -sv -defer rtl/common/weft_assert.sv {*}$files
  chparam -set N $::env(SIZE) {$abstract\weft_array}
  hierarchy -top weft_array
  procs
  flatten
  renames -top $name
  design -stash $name
}
design -copy-from synthesised synthesised
design -copy-from fast fast
miter -equiv -flatten synthesised fast miter
hierarchy -top miter
opt -purge -nosdff

# Each round narrows the fast array's 32-bit sums by one more row.
for {set row 0} {$row < $::env(SIZE)} {incr row} {
  wreduce {t:$add} {t:$dff}
  opt_clean -purge
}

# Single bits merge where whole words would not, and ABC finds the enables that are equal but spelled differently.
simplemap {t:$dff} {t:$dffe} {t:$mux} {t:$and} {t:$reduce_*} {t:$logic_*}
opt_merge -share_all
opt_clean
abc -g AND -script {+strash;ifraig;map} {t:$_DFFE_PP_} {%ci1:+[E]} {t:$_DFFE_PP_} %d %cie*
opt_clean
opt_merge -share_all
opt_clean
foreach round {1 2} {
  wreduce
  opt -nosdff
}
select -assert-none t:*
sat -prove trigger 0 -verify
