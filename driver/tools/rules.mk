LIB_SOURCES += $(wildcard driver/tools/*.c)
PACKAGES += libzip-dev
LDLIBS += -lzip
