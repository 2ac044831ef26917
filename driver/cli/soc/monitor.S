// The firmware travels inside the command.
  .section .rodata
  .global soc_monitor, soc_monitor_end
soc_monitor:
  .incbin "monitor.elf"
soc_monitor_end:

  .section .note.GNU-stack, "", %progbits
