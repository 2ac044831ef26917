# `make demo`: trains a digit classifier, quantises it, and runs it on the Verilog.
DEMO := $(BUILD)/demo
LINTS += lint-demo

.PHONY: demo lint-demo
demo:
	tests/need-packages $(PACKAGES) python3-venv
	$(MAKE) $(JOBS) built $(DEMO)/venv/ready
	$(DEMO)/venv/bin/python docs/examples/digits/digits.py $(BUILD)/bin/weft $(DEMO)

$(DEMO)/venv/ready: docs/examples/digits/requirements.txt
ENVIRONMENTS += $(DEMO)/venv/ready

lint-demo: $$(TOOLS)/ready
	$(TOOLS)/bin/mypy --strict --ignore-missing-imports --cache-dir $(BUILD)/mypy/demo docs/examples/digits/digits.py
