LIB_SOURCES += $(wildcard driver/tools/*.c driver/tools/report/*.c driver/tools/sweep/*.c \
  driver/tools/fuzz/*.c driver/tools/waves/*.c)
PACKAGES += libzip-dev
LDLIBS += -lzip
