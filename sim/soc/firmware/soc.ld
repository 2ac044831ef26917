/* The memory of map.h. Code, data and the stack are local. Images, and WEFT_SOC_EXTERNAL, lie where the core reaches.
   A board with less memory defines these symbols first. */
__flash = 0x00010000;
__flash_size = DEFINED(__flash_size) ? __flash_size : 0x00070000;
__ram = DEFINED(__ram) ? __ram : 0x00080000;
__ram_size = DEFINED(__ram_size) ? __ram_size : 0x00080000;
__stack_size = DEFINED(__stack_size) ? __stack_size : 0x00010000;
__external = DEFINED(__external) ? __external : 0x00100000;
__external_size = DEFINED(__external_size) ? __external_size : 0x7ff00000;

MEMORY { external : ORIGIN = __external, LENGTH = __external_size }
PHDRS { external PT_LOAD; }
SECTIONS {
  .images : { *(.rodata.weft_image*) } >external :external
  .external (NOLOAD) : { *(.bss.weft_external) } >external :external
}

INCLUDE picolibc.ld
