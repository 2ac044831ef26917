# Packages, the unit tests, the end-to-end tests and the linters.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
# Each file under tests/unit is a suite. UNITS picks files, which spares building the others.
UNITS ?= $(UNIT_SOURCES)
export WEFT_BUILD := $(abspath $(BUILD))
export TEST SEED

.PHONY: packages test-packages check test unit unit-sanitized end-to-end lint lint-format lint-includes lint-tidy lint-python
packages:
	tests/need-packages $(PACKAGES)
test-packages:
	tests/need-packages $(PACKAGES) $(TEST_PACKAGES)

$(BUILD)/tools/ready: tests/requirements.txt
ENVIRONMENTS += $(BUILD)/tools/ready

$(GEN)/units.txt: always
	@mkdir -p $(@D)
	echo $(UNITS) $(UPDATE)

$(BUILD)/tests/unit: $$(call objects,$$(sort tests/unit/main.c $$(UNITS))) $$(LIB) $(GEN)/units.txt
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $(filter-out %.txt,$^) $(LDLIBS) -lcunit -o $@

unit: $(BUILD)/tests/unit $$(UNIT_NEEDS)
	$<

# The Verilated cores and the generated files are shared with the plain build.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
unit-sanitized: $$(HEADERS) $$(LIB_OBJECTS) $$(UNIT_NEEDS) $(GEN)/units.txt
	$(MAKE) $(JOBS) BUILD=$(BUILD)/sanitized GEN=$(GEN) CORES=$(CORES) WEFT_BUILD=$(WEFT_BUILD) \
	  OPTIMIZE=-O1 SANITIZE='$(SANITIZERS)' unit

end-to-end: built $(TOOLS)/ready $$(END_TO_END_NEEDS)
	$(TOOLS)/bin/pytest -q -p no:cacheprovider tests/e2e $(if $(TEST),-k '$(TEST)')

check: test-packages
	$(MAKE) $(JOBS) built lint-rtl unit

test: test-packages
	$(MAKE) $(JOBS) built $(EXAMPLES)/ready
	$(call progress,building and running the tests; each group prints when it ends)
	$(MAKE) $(JOBS) --output-sync=target end-to-end $(TESTS) unit unit-sanitized

SOURCE_FOLDERS := rtl sim compiler driver waves tests docs
C_FILES = $(shell find $(wildcard $(SOURCE_FOLDERS)) -name '*.[ch]' -o -name '*.[ch]pp')
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c %.cpp,$(C_FILES)))

lint: lint-format lint-includes lint-cycles lint-tidy lint-python $$(LINTS)

lint-format:
	clang-format --dry-run -Werror $(C_FILES)

lint-includes:
	awk -v public='$(PUBLIC_HEADERS)' -f tests/includes.awk $(C_FILES) $$(find driver/python -name '*.py')

.PHONY: lint-cycles
lint-cycles: $$(call objects,$$(sort $$(LIB_SOURCES) $$(wildcard driver/cli/*.c driver/pjrt/*.c driver/tools/check/*.c)))
	/usr/bin/python3 tests/cycles.py $^ $(C_FILES)

# A rules.mk sets TIDY_FLAGS on the stamps of files that need more include paths.
lint-tidy: $$(TIDY_STAMPS)
$(BUILD)/tidy/%.ok: % .clang-tidy | $$(HEADERS)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(if $(filter %.c,$<),-std=c11,-std=c++17) $(CPPFLAGS) $(TIDY_FLAGS) 2>$@.log || \
	  { cat $@.log >&2; exit 1; }
	touch $@

# The first are run as modules from the root, and the examples as scripts. The package has lint-types.
MYPY = $(TOOLS)/bin/mypy --ignore-missing-imports --cache-dir $(BUILD)/mypy/scripts
lint-python: $(TOOLS)/ready
	$(MYPY) --explicit-package-bases rtl driver/tools tests/energy tests/cycles.py
	$(MYPY) $(addprefix docs/examples/,digits models resnet18)
	$(TOOLS)/bin/ruff check --no-cache .
	$(TOOLS)/bin/ruff format --no-cache --check .

# One at a time, so that no measurement shares the machine with another.
.PHONY: bench
bench: test-packages
	$(MAKE) $(JOBS) built
	for target in $(BENCHES); do $(MAKE) $$target || failed="$$failed $$target"; done; \
	  [ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }
