/* The memory of map.h. Code, data and the stack are local. Images, and WEFT_SOC_EXTERNAL, lie where the core reaches. */
__flash = 0x00010000;
__flash_size = 0x00070000;
__ram = 0x00080000;
__ram_size = 0x00080000;
__stack_size = 0x00010000;

MEMORY { external : ORIGIN = 0x00100000, LENGTH = 0x7ff00000 }
PHDRS { external PT_LOAD; }
SECTIONS {
  .images : { *(.rodata.weft_image*) } >external :external
  .external (NOLOAD) : { *(.bss.weft_external) } >external :external
}

INCLUDE picolibc.ld
