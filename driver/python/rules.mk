# The weft package, and the virtual environment in which it meets TVM, JAX, ONNX Runtime and LiteRT.
TESTS += frameworks
LINTS += lint-types
BENCHES += bench-calls
TEST_PACKAGES += libonnx-testdata

$(VENV)/ready: driver/python/requirements.txt
ENVIRONMENTS += $(VENV)/ready

.PHONY: venv frameworks bench-calls lint-types
# An environment reads the package from the checkout, so that edits and rebuilds show at once.
link_package = for site in $(1)/lib/python3*/site-packages; do echo '$(CURDIR)/driver/python' > "$$site/weft.pth"; done; \
  ln -sf '$(abspath $(BUILD))/bin/weft' $(1)/bin/weft

venv: packages $(VENV)/ready
	$(MAKE) $(JOBS) built $(FRAMEWORK_NEEDS)
	$(call link_package,$(VENV))

# A rules.mk adds to FRAMEWORK_NEEDS what can only be built once TVM or JAX is there.
frameworks: built $(VENV)/ready $$(FRAMEWORK_NEEDS)
	PYTHONPATH='$(CURDIR)/driver/python' $(VENV)/bin/pytest -q -p no:cacheprovider tests/frameworks \
	  $(if $(TEST),-k '$(TEST)')

bench-calls: built $(VENV)/ready $$(FRAMEWORK_NEEDS)
	PYTHONPATH='$(CURDIR)/driver/python' $(VENV)/bin/python tests/frameworks/bench_calls.py

lint-types: $(TOOLS)/ready $(VENV)/ready
	$(TOOLS)/bin/mypy --cache-dir $(BUILD)/mypy --python-executable $(VENV)/bin/python
	$(TOOLS)/bin/mypy --cache-dir $(BUILD)/mypy --python-executable $(VENV)/bin/python --ignore-missing-imports \
	  docs/examples/distilgpt2/*.py
