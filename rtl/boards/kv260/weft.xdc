# The processor's block constrains the one clock. The only pin is the fan's enable, which is held low to keep it on.
set_property -dict {PACKAGE_PIN A12 IOSTANDARD LVCMOS33 SLEW SLOW DRIVE 4} [get_ports fan_en_b]
set_property BITSTREAM.GENERAL.COMPRESS TRUE [current_design]
