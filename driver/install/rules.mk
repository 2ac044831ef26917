# Installation. The build folder is laid out as a prefix, and a rules.mk adds to INSTALLED the files of it that users
# need, as in `INSTALLED += bin/weft`. They find each other by relative paths, so a prefix can be moved.
PREFIX ?= /usr/local
INSTALLED += lib/$(SONAME) lib/pkgconfig/weft.pc $(addprefix include/,$(notdir $(PUBLIC_HEADERS)))

$(BUILD)/lib/pkgconfig/weft.pc: driver/install/weft.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< > $@

.PHONY: install uninstall
# The shell reads the folder from its environment, so that the name may hold spaces and quotes.
install uninstall: export DESTINATION = $(DESTDIR)$(PREFIX)
install: packages
	$(MAKE) $(JOBS) built $(BUILD)/lib/pkgconfig/weft.pc
	for file in $(sort $(INSTALLED)); do \
	  mode=644; [ -x $(BUILD)/$$file ] && mode=755; \
	  install -D -m $$mode $(BUILD)/$$file "$$DESTINATION/$$file" || exit 1; \
	done
	ln -sf $(SONAME) "$$DESTINATION/lib/libweft.so"

uninstall:
	for file in $(sort $(INSTALLED)) lib/libweft.so; do rm -f "$$DESTINATION/$$file"; done
