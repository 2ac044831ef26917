LIB_SOURCES += $(wildcard compiler/*.c compiler/*/*.c compiler/*/*/*.c)
PUBLIC_HEADERS += $(wildcard compiler/weft_*.h compiler/*/weft_*.h)
PACKAGES += libprotobuf-c-dev protobuf-c-compiler libjansson-dev zlib1g-dev
LDLIBS += -lprotobuf-c -ljansson -lz
