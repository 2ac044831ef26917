LIB_SOURCES += $(wildcard driver/base/*.c driver/base/*/*.c)
PUBLIC_HEADERS += $(wildcard driver/base/weft_*.h)
