# Each tests/fuzz/NAME.c is a libFuzzer target, built by clang with ASan and UBSan into $(BUILD)/fuzz/bin/NAME.
# `make fuzz` runs each for FUZZ_SECONDS, and `make fuzz-NAME` runs one. Findings land in $(BUILD)/fuzz/found.
# A rules.mk may set FUZZ_SEEDS_NAME to files to start from, FUZZ_NEEDS_NAME to what makes them, and FUZZ_FLAGS_NAME.
FUZZ_SECONDS ?= 600
FUZZ := $(BUILD)/fuzz
FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CFLAGS = -std=c11 -O1 -g1 $(ARCH) -ffp-contract=off -fsanitize=address,undefined -fno-sanitize-recover=all \
  -fsanitize-recover=pointer-overflow
FUZZ_PACKAGES := clang libclang-rt-dev

.PHONY: fuzz fuzz-packages $(addprefix fuzz-,$(FUZZ_TARGETS))
fuzz: $(addprefix fuzz-,$(FUZZ_TARGETS))

fuzz-packages: packages
	tests/need-packages $(FUZZ_PACKAGES)

$(FUZZ)/obj/%.c.o: %.c | $$(HEADERS) fuzz-packages
	@mkdir -p $(@D)
	$(CCACHE) clang $(CPPFLAGS) $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link $(FUZZ_TRACING) -MMD -MP -c $< -o $@

# Tracing comparisons guides the fuzzer through a parser, but only slows the search for a tiling.
$(FUZZ)/obj/compiler/schedule/%: FUZZ_TRACING := -fno-sanitize-coverage=trace-cmp

# An archive, so that a target links only what it uses.
$(FUZZ)/libweft.a: $$(addprefix $(FUZZ)/obj/,$$(addsuffix .o,$$(filter %.c,$$(LIB_SOURCES))))
	rm -f $@
	ar qcs $@ $^

$(addprefix $(FUZZ)/bin/,$(FUZZ_TARGETS)): $(FUZZ)/bin/%: $(FUZZ)/obj/tests/fuzz/%.c.o $(FUZZ)/libweft.a \
  $(FUZZ)/obj/tests/fuzz/support/null_offsets.c.o
	@mkdir -p $(@D)
	clang $(FUZZ_CFLAGS) -fsanitize=fuzzer $(filter %.o,$^) $(FUZZ)/libweft.a $(filter-out -lsystemc,$(filter -l%,$(LDLIBS))) -o $@

# A back end registers itself, so nothing would draw it out of the archive.
$(FUZZ)/bin/assembly $(FUZZ)/bin/program: $(patsubst %,$(FUZZ)/obj/%.o,$(wildcard sim/func/*.c))

# The command makes the seeds for the formats that it writes.
OWN_SEEDS := $(FUZZ)/seeds/own
$(foreach target,npy assembly program image config,$(eval FUZZ_NEEDS_$(target) := $(OWN_SEEDS)/ready))
FUZZ_SEEDS_npy := $(OWN_SEEDS)/*.np[yz]
FUZZ_SEEDS_assembly := $(OWN_SEEDS)/*.s docs/examples/*.s
FUZZ_SEEDS_program := $(OWN_SEEDS)/*.weft tests/formats/*/*.weft
FUZZ_SEEDS_image := $(OWN_SEEDS)/*.weft
FUZZ_SEEDS_config := $(OWN_SEEDS)/*.csv $(OWN_SEEDS)/*.log docs/examples/*.cfg docs/examples/*.csv

$(OWN_SEEDS)/ready: tests/fuzz/seeds.sh | $(BUILD)/bin/weft $$(TOOLS)/ready
	sh $< $(BUILD)/bin/weft $(TOOLS)/bin/python $(@D)
	touch $@

$(addprefix fuzz-,$(FUZZ_TARGETS)): fuzz-%: $(FUZZ)/bin/% $$(FUZZ_NEEDS_$$*)
	mkdir -p $(FUZZ)/corpus/$* $(FUZZ)/found
	for seed in $(FUZZ_SEEDS_$*); do \
	  if [ -f $$seed ]; then install -m644 $$seed $(FUZZ)/corpus/$*/seed-$$(cksum < $$seed | cut -d' ' -f1); fi; done
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=25 -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=$(FUZZ)/found/$*- \
	  $(FUZZ_FLAGS_$*) $(FUZZ)/corpus/$*

-include $(shell find $(FUZZ)/obj -name '*.d' 2>/dev/null)
