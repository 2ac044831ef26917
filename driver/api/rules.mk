LIB_SOURCES += $(wildcard driver/api/*.c)
PUBLIC_HEADERS += $(wildcard driver/api/weft*.h)

# $(call link_plug_in,SYMBOL; SYMBOL) links a framework's plug-in that exports only those. It stays loaded when the
# framework closes it, since the simulators cannot be unloaded.
link_plug_in = echo '{ global: $(1); local: *; };' > $(GEN)/$(@F).map && \
  $(CC) -shared $(LDFLAGS) -Wl,-z,nodelete,-z,defs,--version-script=$(GEN)/$(@F).map $(filter %.o,$^) -L$(@D) -lweft -o $@
