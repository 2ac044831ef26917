# The cycle back end, and its SystemC module for virtual platforms.
LIB_SOURCES += $(wildcard sim/cycle/*.cpp)
PUBLIC_HEADERS += sim/cycle/weft_systemc.hpp
PACKAGES += libsystemc-dev
LDLIBS += -lsystemc
# weft::Core, with its vtable and type information, and the sc_main that libsystemc needs to load.
EXPORTS += _ZN4weft4Core[CD]* _ZN4weft4Core14set_stall_seed* _ZT[VIS]N4weft4CoreE sc_main

$(call objects,sim/cycle/core.cpp): CXXFLAGS += $(if $(SANITIZE),,-O3)
