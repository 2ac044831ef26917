# Installation. The build folder is laid out as a prefix, and a rules.mk adds to INSTALLED the files of it that users
# need, as in `INSTALLED += bin/weft`. They find each other by relative paths, so a prefix can be moved.
PREFIX ?= /usr/local
INSTALLED += lib/$(SONAME) lib/pkgconfig/weft.pc $(addprefix include/,$(notdir $(PUBLIC_HEADERS)))
END_TO_END_NEEDS += test-prefix
SIGNOFFS += installations

# A wheel keeps its copies of other libraries beside libweft. The older kind of run path also holds for what those need.
LDFLAGS += -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'

$(BUILD)/lib/pkgconfig/weft.pc: driver/tools/install/weft.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< > $@

.PHONY: install install-built test-prefix uninstall wheel installations
install: packages
	$(MAKE) $(JOBS) install-built

# The shell reads the folder from its environment, so that the name may hold spaces and quotes.
install-built uninstall: export DESTINATION = $(DESTDIR)$(PREFIX)
test-prefix: export DESTINATION = $(BUILD)/tests/prefix
install-built test-prefix: built $(BUILD)/lib/pkgconfig/weft.pc
	$(if $(filter test-prefix,$@),rm -rf "$$DESTINATION")
	for file in $(sort $(INSTALLED)); do \
	  mode=644; [ -x $(BUILD)/$$file ] && mode=755; \
	  install -D -m $$mode $(BUILD)/$$file "$$DESTINATION/$$file" || exit 1; \
	done
	ln -sf $(SONAME) "$$DESTINATION/lib/libweft.so"

uninstall:
	for file in $(sort $(INSTALLED)) lib/libweft.so; do rm -f "$$DESTINATION/$$file"; done

wheel: $$(VENV)/ready
	$(VENV)/bin/pip wheel -q --no-deps --wheel-dir $(BUILD)/dist .
	ls $(BUILD)/dist/*.whl

# Builds the latest commit three times over, and fetches packages.
installations: $$(VENV)/ready
	$(VENV)/bin/pytest -q -p no:cacheprovider tests/install $(if $(TEST),-k '$(TEST)')

.PHONY: clean-root
clean-root:
	tests/need-packages debootstrap git
	rm -rf $(BUILD)/clean-root
	mkdir -p $(BUILD)
	tests/install/clean-root $(BUILD)/clean-root
