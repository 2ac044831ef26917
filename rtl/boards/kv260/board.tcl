# The KV260, for Vivado and for Yosys. weft.dtso has the same address, clock, interrupt and port widths.
set part xck26-sfvc784-2LV-c
set board_part xilinx.com:kv260_som:*
set family xcup
set bus_bytes 16
set registers 0xa0000000

set processor zynq_ultra_ps_e
set preset {apply_board_preset 1}
set processor_settings {
  CONFIG.PSU__USE__M_AXI_GP0 1 CONFIG.PSU__USE__M_AXI_GP1 0 CONFIG.PSU__USE__M_AXI_GP2 0 CONFIG.PSU__USE__S_AXI_GP2 1
  CONFIG.PSU__MAXIGP0__DATA_WIDTH 128 CONFIG.PSU__SAXIGP2__DATA_WIDTH 128
  CONFIG.PSU__USE__IRQ0 1 CONFIG.PSU__FPGA_PL0_ENABLE 1 CONFIG.PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ 100
}
set control_port M_AXI_HPM0_FPD
set memory_port S_AXI_HP0_FPD
set dram_segment SAXIGP2/HP0_DDR_LOW
set port_clocks {ps/maxihpm0_fpd_aclk ps/saxihp0_fpd_aclk}
set clock_pin pl_clk0
set reset_pin pl_resetn0
set interrupt_pin pl_ps_irq0
set low_outputs {fan_en_b}

# Words, bits, style and instances of the SRAMs that are not left to the tool. The block RAMs alone are too few, and
# LUTs are scarcer still. Yosys goes by the shape and Vivado by the instances.
set memories {
  832 128 ultra *act_sram*
  768 128 ultra *weight_sram*
  512 128 ultra *side_sram*
  64 128 ultra *shift_sram*
  256 128 ultra *sequencer*body*
  8 512 block *vector*file*
}
