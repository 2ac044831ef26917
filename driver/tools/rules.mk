LIB_SOURCES += $(wildcard driver/tools/*.c)
