# 175 MHz. The logic on the other side of a port may use 2 ns of the cycle.
create_clock -name clk -period 5.714 [get_ports clk_i]
foreach port [all_inputs] {
  if {[get_name $port] ne "clk_i"} { set_input_delay -clock clk 2.0 $port }
}
set_output_delay -clock clk 2.0 [all_outputs]
