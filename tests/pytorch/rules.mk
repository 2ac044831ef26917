# The path from PyTorch. PyPI's build of it brings gigabytes of CUDA, and conda-forge has one for the CPU alone.
CPU_TORCH := 'pytorch=2.13.0=cpu_generic*'
TORCH := $(BUILD)/pytorch
ENVIRONMENTS += $(TORCH)/ready
$(TORCH)/ready: tests/pytorch/requirements.txt
$(TORCH)/ready: FROM_CONDA = $(CPU_TORCH)
TESTS += $(if $(or $(MICROMAMBA),$(wildcard $(TORCH)/ready)),pytorch,skip-pytorch)

.PHONY: pytorch skip-pytorch
pytorch: built $(TORCH)/ready
	$(call link_package,$(TORCH))
	$(TORCH)/bin/python -m pytest -q -p no:cacheprovider -p no:logging tests/pytorch $(if $(TEST),-k '$(TEST)')

skip-pytorch:
	echo '  skipping the tests of PyTorch, which without micromamba is a download of gigabytes: `make pytorch` runs them'
