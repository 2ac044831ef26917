LIB_SOURCES += $(wildcard driver/core/*.c)
PUBLIC_HEADERS += driver/core/weft_core.h
