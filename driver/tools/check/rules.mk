LIB_SOURCES += $(filter-out %/vectors.c,$(wildcard driver/tools/check/*.c))

# The command carries the Verilog that `weft vectors` writes out, so the bench is always of the core that it simulates.
VECTORS_BENCH := driver/tools/check/weft_bench_memory.sv driver/tools/check/weft_bench.sv
VECTORS_OBJECTS := $(call objects,driver/tools/check/vectors.c $(GEN)/vectors_sources.c)
$(BUILD)/bin/weft: $(VECTORS_OBJECTS)

$(GEN)/vectors_sources.c: $$(RTL_CONTENT) $(VECTORS_BENCH)
	{ echo '#include "driver/tools/check/vectors.h"'; echo 'const vectors_source vectors_sources[] = {'; \
	  for file in $(RTL_SOURCES) $(VECTORS_BENCH); do \
	    case $$file in driver/*) folder= ;; *) folder=rtl/ ;; esac; \
	    echo "{\"$$folder$${file##*/}\","; sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' $$file; echo '},'; \
	  done; echo '{0}};'; } > $@
