# `make examples`: trains the small models that the manual's examples and the tests run.
EXAMPLES := $(BUILD)/examples
END_TO_END_NEEDS += $(EXAMPLES)/ready

.PHONY: examples
frameworks platforms mutations installations all-samples soc-models cycle-accuracy: $(EXAMPLES)/ready
signoff-plan: $(if $(MODELS),,$(EXAMPLES)/ready)

examples: packages
	tests/need-packages python3-venv
	$(MAKE) $(JOBS) built $(EXAMPLES)/ready

$(EXAMPLES)/ready: $(wildcard docs/examples/models/*.py) | $(TOOLS)/ready
	$(call progress,training the models of $(@D))
	@mkdir -p $(@D)
	$(TOOLS)/bin/python -B docs/examples/models/train.py $(@D) > $(@D)/log 2>&1 || { cat $(@D)/log >&2; exit 1; }
	touch $@

# The README's picture of the HTML report.
.PHONY: report-picture
report-picture: built $(EXAMPLES)/ready
	cd $(EXAMPLES) && ../bin/weft run shapes_onnx/model.onnx -i shapes_onnx/input.npy --samples 1 -q --html report.html
	chromium --headless --no-sandbox --disable-background-networking --hide-scrollbars --window-size=1240,825 \
	  --user-data-dir=$(BUILD)/browser --screenshot=docs/pictures/report.png $(abspath $(EXAMPLES))/report.html 2>/dev/null
