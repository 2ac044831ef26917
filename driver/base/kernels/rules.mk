GENERATED += $(GEN)/operators.h
LINTS += lint-operators
READ_OPERATORS = -f driver/base/kernels/operators.awk $(sort $(wildcard driver/base/kernels/*.c))

$(GEN)/operators.h: always
	@mkdir -p $(@D)
	awk $(READ_OPERATORS) $(UPDATE)

.PHONY: docs-operators lint-operators
docs: docs-operators
docs-operators:
	awk -v manual=1 $(READ_OPERATORS) > docs/reference/graph-operators.md
lint-operators:
	awk -v manual=1 $(READ_OPERATORS) | cmp - docs/reference/graph-operators.md || \
	  { echo 'docs/reference/graph-operators.md is stale: run make docs' >&2; exit 1; }
