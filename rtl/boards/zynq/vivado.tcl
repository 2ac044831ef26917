# Builds weft.bit and weft.xsa in this folder: vivado -mode batch -source vivado.tcl
# No Vivado has run this script. It needs the board's files from Vivado's board store.
cd [file dirname [file normalize [info script]]]
source board.tcl

create_project -force weft project -part $part
set_property board_part [get_board_parts -latest_file_version $board_part] [current_project]
add_files {core.sv weft_zynq.v}
set styles [open memories.xdc w]
foreach {words bits style instances} $memories {
  puts $styles "set_property RAM_STYLE $style \[get_cells -hierarchical -filter {NAME =~ $instances*words_reg*}\]"
}
close $styles
add_files -fileset constrs_1 {weft.xdc memories.xdc}
set_property USED_IN_IMPLEMENTATION false [get_files memories.xdc]
update_compile_order -fileset sources_1

# ---- The processor drives the core's registers, and the core reaches its DRAM. All has one clock.

create_bd_design system
create_bd_cell -type ip -vlnv xilinx.com:ip:$processor ps
apply_bd_automation -rule xilinx.com:bd_rule:$processor -config $preset [get_bd_cells ps]
set_property -dict $processor_settings [get_bd_cells ps]

create_bd_cell -type module -reference weft_zynq weft
set_property CONFIG.BUS_BYTES $bus_bytes [get_bd_cells weft]
create_bd_cell -type ip -vlnv xilinx.com:ip:proc_sys_reset resets

foreach {name master slave} [list control ps/$control_port weft/s_axil memory weft/m_axi ps/$memory_port] {
  create_bd_cell -type ip -vlnv xilinx.com:ip:smartconnect $name
  set_property -dict {CONFIG.NUM_SI 1 CONFIG.NUM_MI 1} [get_bd_cells $name]
  connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $name/S00_AXI]
  connect_bd_intf_net [get_bd_intf_pins $name/M00_AXI] [get_bd_intf_pins $slave]
}

proc connect {from targets} {
  foreach target $targets { connect_bd_net [get_bd_pins $from] [get_bd_pins $target] }
}
connect ps/$clock_pin [list weft/aclk control/aclk memory/aclk resets/slowest_sync_clk {*}$port_clocks]
connect ps/$reset_pin resets/ext_reset_in
connect resets/peripheral_aresetn {weft/aresetn control/aresetn memory/aresetn}
connect weft/irq ps/$interrupt_pin

foreach port $low_outputs {
  create_bd_cell -type ip -vlnv xilinx.com:ip:xlconstant low_$port
  set_property CONFIG.CONST_VAL 0 [get_bd_cells low_$port]
  connect_bd_net [get_bd_pins low_$port/dout] [create_bd_port -dir O $port]
}

assign_bd_address -offset $registers -range 4K -target_address_space [get_bd_addr_spaces ps/Data] \
  [get_bd_addr_segs weft/s_axil/*]
assign_bd_address -target_address_space [get_bd_addr_spaces weft/m_axi] [get_bd_addr_segs ps/$dram_segment]
validate_bd_design
save_bd_design

# ---- The bitstream

# As one design, so that memories.xdc reaches the core's memories.
set_property synth_checkpoint_mode None [get_files system.bd]
add_files [make_wrapper -top -files [get_files system.bd]]
set_property top system_wrapper [current_fileset]

launch_runs impl_1 -to_step write_bitstream
wait_on_run impl_1
open_run impl_1
report_utilization -file utilization.txt
report_timing_summary -file timing.txt
foreach check {-setup -hold} {
  if {[get_property SLACK [get_timing_paths $check]] < 0} { error "the design misses its clock: see timing.txt" }
}
write_hw_platform -fixed -include_bit -force weft.xsa
file copy -force project/weft.runs/impl_1/system_wrapper.bit weft.bit
