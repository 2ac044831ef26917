# The processor's block constrains the one clock and its own pins. The fabric uses no pin, and pulls none.
set_property BITSTREAM.CONFIG.UNUSEDPIN PULLNONE [current_design]
set_property BITSTREAM.GENERAL.COMPRESS TRUE [current_design]
