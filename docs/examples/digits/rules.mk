# `make demo`: trains a digit classifier, quantises it, and runs it on the Verilog.
DEMO := $(BUILD)/demo
LINTS += lint-demo

.PHONY: demo lint-demo
demo: packages
	tests/need-packages python3-venv
	$(MAKE) $(JOBS) built $(DEMO)/venv/ready
	$(DEMO)/venv/bin/python docs/examples/digits/digits.py $(BUILD)/bin/weft $(DEMO)

$(DEMO)/venv/ready: docs/examples/digits/requirements.txt
	$(call progress,installing the Python packages of $<)
	/usr/bin/python3 -m venv $(@D)
	$(@D)/bin/pip install -q --no-compile -r $<
	touch $@

lint-demo: $$(TOOLS)/ready
	$(TOOLS)/bin/mypy --strict --ignore-missing-imports --cache-dir $(BUILD)/mypy/demo docs/examples/digits/digits.py
