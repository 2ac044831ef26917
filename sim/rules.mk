LIB_SOURCES += $(wildcard sim/*.c sim/func/*.c)
PUBLIC_HEADERS += sim/weft_sim.h
