# The PYNQ-Z2, for Vivado and for Yosys. weft.dtso has the same address, clock and interrupt.
set part xc7z020clg400-1
set board_part tul.com.tw:pynq-z2:*
set family xc7
set bus_bytes 8
set registers 0x43c00000

set processor processing_system7
set preset {make_external "FIXED_IO, DDR" apply_board_preset 1 Master Disable Slave Disable}
set processor_settings {
  CONFIG.PCW_USE_M_AXI_GP0 1 CONFIG.PCW_USE_S_AXI_HP0 1 CONFIG.PCW_S_AXI_HP0_DATA_WIDTH 64
  CONFIG.PCW_USE_FABRIC_INTERRUPT 1 CONFIG.PCW_IRQ_F2P_INTR 1 CONFIG.PCW_FPGA0_PERIPHERAL_FREQMHZ 50
}
set control_port M_AXI_GP0
set memory_port S_AXI_HP0
set dram_segment S_AXI_HP0/HP0_DDR_LOWOCM
set port_clocks {ps/M_AXI_GP0_ACLK ps/S_AXI_HP0_ACLK}
set clock_pin FCLK_CLK0
set reset_pin FCLK_RESET0_N
set interrupt_pin IRQ_F2P
set low_outputs {}
set memories {}
