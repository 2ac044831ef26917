# The PJRT plug-in. The library that XLA loads only forwards to libweft.
PJRT_ENTRY := driver/pjrt/entry.c
LIB_SOURCES += $(filter-out $(PJRT_ENTRY),$(wildcard driver/pjrt/*.c))
PUBLIC_HEADERS += driver/pjrt/weft_pjrt.h
ALL += $(BUILD)/lib/libweft_pjrt.so
INSTALLED += lib/libweft_pjrt.so

$(BUILD)/lib/libweft_pjrt.so: $(call objects,$(PJRT_ENTRY)) $(BUILD)/lib/libweft.so
	$(CC) -shared $(LDFLAGS) $< -L$(@D) -lweft -Wl,-rpath,'$$ORIGIN' -o $@

SIGNOFFS += jax-products
JAX_PYTHON = PYTHONPATH='$(CURDIR)/driver/python' $(VENV)/bin/python

.PHONY: jax-products stablehlo-seeds
jax-products: built $$(VENV)/ready
	JAX_SEEDS=300 $(JAX_PYTHON) -m pytest -q -p no:cacheprovider tests/frameworks/test_jax_products.py

FUZZ_NEEDS_stablehlo := stablehlo-seeds
FUZZ_SEEDS_stablehlo = $(FUZZ)/seeds/stablehlo/*
stablehlo-seeds: built $$(VENV)/ready
	$(JAX_PYTHON) tests/frameworks/jax_artifacts.py $(FUZZ)/seeds/stablehlo
