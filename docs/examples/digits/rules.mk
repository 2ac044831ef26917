# `make demo`: trains a digit classifier, quantises it, and runs it on the Verilog.
DEMO := $(BUILD)/demo

.PHONY: demo
demo:
	tests/need-packages $(PACKAGES) python3-venv
	$(MAKE) $(JOBS) built $(DEMO)/venv/ready
	$(DEMO)/venv/bin/python docs/examples/digits/digits.py $(BUILD)/bin/weft $(DEMO)

$(DEMO)/venv/ready: docs/examples/digits/requirements.txt
ENVIRONMENTS += $(DEMO)/venv/ready
