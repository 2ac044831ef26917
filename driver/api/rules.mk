LIB_SOURCES += $(wildcard driver/api/*.c)
PUBLIC_HEADERS += $(wildcard driver/api/weft*.h)
