# Yosys: counts the cells that the core takes on a Zynq. It runs in the board's build folder.
# These are synth_xilinx's steps, less its slowest. The hierarchy stays, so a lane that the core has 16 of is mapped once.
yosys -import
set here [file dirname [info script]]
source board.tcl

proc xilinx {steps {options {}}} {
  synth_xilinx -family $::family -noiopad -noclkbuf -nowidelut -uram {*}$options -run $steps
}

read_verilog -lib -specify +/xilinx/cells_sim.v
read_verilog -lib +/xilinx/cells_xtra.v
read_verilog -sv -defer core.sv weft_zynq.v
hierarchy -check -top weft_zynq -chparam BUS_BYTES $bus_bytes
procs -norom

# ---- Words

# The drain's SRAMs take the same beats, so they can share one rotator.
setattr -mod -set keep_hierarchy 1 *weft_output* *weft_align* *weft_sram*
flatten *weft_drain*
hierarchy -top weft_zynq
opt_expr
opt_clean
opt -nodffe -nosdff
opt -fast
wreduce
peepopt
opt_clean
# A choice among words becomes a part-select, but for a lane's, whose cases mostly share their value.
pmux2shiftx * *weft_vector_lane* %d
opt_clean

# Yosys moves adders into the DSP48E1 only. The DSP48E2 does all that one does, so the count holds for both.
xilinx map_dsp:coarse {-family xc7}
techmap -map +/cmp2lut.v -map +/cmp2lcu.v -D LUT_WIDTH=6
alumacc
opt -fast

# ---- Memories. Macros of one shape share a module here, so they share a style too.

memory -nomap
foreach {words bits style instances} $memories {
  select -assert-min 1 r:SIZE=$words r:WIDTH=$bits %i
  setattr -set ram_style "\"$style\"" r:SIZE=$words r:WIDTH=$bits %i
}
xilinx map_memory:map_ffram
opt -fast -full
memory_map

# ---- Bits

techmap -map $here/selects.v
techmap -map +/techmap.v -D LUT_SIZE=6 -map +/xilinx/arith_map.v
opt_expr -mux_undef -undriven
opt_merge
opt_clean
techmap -map $here/multiplexers.v
xilinx map_cells:map_luts
opt_merge

# ABC's usual script is for depth. It finds more of the wide multiplexers, and this one packs the lanes' logic tighter.
abc -lut 6 -script {+strash;dch;if,-K,6,-a;mfs2} *weft_vector_lane* *weft_rescale*
xilinx map_luts:finalize
tee -q -o cells.txt stat
