# The cycle back end, and its SystemC module for virtual platforms.
LIB_SOURCES += $(wildcard sim/cycle/*.cpp) sim/cycle/sc_main.c
PUBLIC_HEADERS += sim/cycle/weft_systemc.hpp
PACKAGES += libsystemc-dev
LDLIBS += -lsystemc

# libweft exports only its own names, so libsystemc gets its sc_main from a library beside it.
INSTALLED += lib/libweft_sc_main.so
$(BUILD)/lib/libweft.so: $(BUILD)/lib/libweft_sc_main.so
$(BUILD)/lib/libweft.so: private LDFLAGS += -Wl,--no-as-needed
$(BUILD)/lib/libweft_sc_main.so: $(call objects,sim/cycle/sc_main.c)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) -Wl,-soname,$(@F) $< -o $@

$(call objects,sim/cycle/core.cpp): CXXFLAGS += $(if $(SANITIZE),,-O3)
