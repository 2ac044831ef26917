# The manual's tables of operators, from each importer's descriptors.
IMPORTERS := tflite onnx
TABLE_OF_tflite := -v format=TFLite -v page=operators.md
TABLE_OF_onnx := -v format=ONNX -v page=onnx.md
PRINT_TABLE = awk $(TABLE_OF_$*) -f compiler/import/tables.awk compiler/import/$*/operators.c
LINTS += $(IMPORTERS:%=lint-table-%)

.PHONY: $(IMPORTERS:%=docs-table-%) $(IMPORTERS:%=lint-table-%)
docs: $(IMPORTERS:%=docs-table-%)
$(IMPORTERS:%=docs-table-%): docs-table-%:
	$(PRINT_TABLE) > docs/reference/$*-operators.md
$(IMPORTERS:%=lint-table-%): lint-table-%:
	$(PRINT_TABLE) | cmp - docs/reference/$*-operators.md || \
	  { echo 'docs/reference/$*-operators.md is stale: run make docs' >&2; exit 1; }
