LIB_SOURCES += $(wildcard sim/*.c sim/func/*.c sim/waves/*.c)
PUBLIC_HEADERS += sim/weft_sim.h

# The reference's loops are written for the vectoriser.
$(call objects,$(wildcard sim/func/*.c)): CFLAGS += -O3
