LIB_SOURCES += $(wildcard driver/platforms/*.c)
PUBLIC_HEADERS += driver/platforms/weft_mmio.h driver/platforms/weft_uio.h
