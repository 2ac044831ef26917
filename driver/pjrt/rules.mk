# The PJRT plug-in. The library that XLA loads only forwards to libweft.
PJRT_ENTRY := driver/pjrt/entry.c
LIB_SOURCES += $(filter-out $(PJRT_ENTRY),$(wildcard driver/pjrt/*.c))
PUBLIC_HEADERS += driver/pjrt/weft_pjrt.h
ALL += $(BUILD)/lib/libweft_pjrt.so
INSTALLED += lib/libweft_pjrt.so

$(BUILD)/lib/libweft_pjrt.so: $(call objects,$(PJRT_ENTRY)) $(BUILD)/lib/libweft.so
	$(CC) -shared $(LDFLAGS) $< -L$(@D) -lweft -Wl,-rpath,'$$ORIGIN' -o $@
