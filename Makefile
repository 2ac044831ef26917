# The only build entry. Every output goes under build/. Each part's rules.mk adds its sources and targets.

VERSION := 0.1.0
SONAME := libweft.so.1
BUILD ?= build
GEN := $(BUILD)/gen
# Python environments: the linters and oracles, and the package with TVM and JAX.
TOOLS ?= $(BUILD)/tools
VENV ?= $(BUILD)/venv
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# Goals such as `all` and `venv` each start a make of their own, and two of those would build the same files at once.
# So the goals of one command line take turns, and each is built in parallel.
SEVERAL_GOALS := $(and $(word 2,$(MAKECMDGOALS)),$(filter-out $(BUILD)/%,$(MAKECMDGOALS)),$(if $(WEFT_INNER_MAKE),,yes))
export WEFT_INNER_MAKE := yes
ifneq ($(SEVERAL_GOALS),)
.NOTPARALLEL:
.PHONY: $(MAKECMDGOALS)
$(sort $(MAKECMDGOALS)):
	@$(MAKE) $@
else

CCACHE := $(shell command -v ccache)
MICROMAMBA := $(shell command -v micromamba)
ifeq ($(origin CC),default)
CC := $(CCACHE) gcc
endif
ifeq ($(origin CXX),default)
CXX := $(CCACHE) g++
endif
ARCH ?= $(if $(filter x86_64,$(shell uname -m)),-march=x86-64-v3)
OPTIMIZE ?= -O2
# Contraction would fuse float operations that the oracles round one by one.
COMMON_FLAGS = $(OPTIMIZE) $(ARCH) $(SANITIZE) -g1 -fPIC -fno-semantic-interposition -ffp-contract=off -pthread \
  -Wall -Wextra -Werror
CPPFLAGS = -I. -I$(BUILD)/include -I$(GEN) -D_GNU_SOURCE -DWEFT_VERSION='"$(VERSION)"'
CFLAGS = -std=c11 $(COMMON_FLAGS)
CXXFLAGS = -std=c++17 $(COMMON_FLAGS)
LDFLAGS = $(SANITIZE) -pthread
LDLIBS = -lm -ldl
# A folder of larger models for the tests, the benchmarks and the sign-off. Tests that need one skip without it.
MODELS ?=
export MODELS

# What a rules.mk may add to.
LIB_SOURCES :=      # C and C++ files of libweft
LIB_OBJECTS :=      # objects and archives of libweft that have their own rules
PUBLIC_HEADERS :=   # copied flat into build/include, and included by bare name
GENERATED :=        # headers that must exist before anything compiles
UNIT_SOURCES := $(wildcard tests/unit/*.c)
PACKAGES := gcc g++ pkg-config  # Debian packages that `make` needs
TEST_PACKAGES := libcunit1-dev python3-venv  # and those that `make test` needs besides
ALL :=              # files of the default target
TESTS :=            # targets that `make test` runs beside the unit and end-to-end tests
LINTS :=            # targets of `make lint`
BENCHES :=          # targets of `make bench`
ENVIRONMENTS :=     # DIR/ready for each Python environment; its one prerequisite is its requirements file

objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
# Prerequisites that are only complete once every rules.mk is read; write them as $$(NAME).
HEADERS = $(GENERATED) $(addprefix $(BUILD)/include/,$(notdir $(PUBLIC_HEADERS)))
LIB = $(call objects,$(LIB_SOURCES)) $(LIB_OBJECTS)

# A recipe's line that says what is being made: on a terminal, and always for `make demo` and `make test`.
export WEFT_PROGRESS ?= $(or $(MAKE_TERMOUT),$(filter demo test,$(MAKECMDGOALS)))
progress = $(if $(WEFT_PROGRESS),@echo '  $(1)')

# Ends a recipe that runs every time, and touches the target only if its text changes.
UPDATE = > $@.$$$$ && { cmp -s $@.$$$$ $@ && rm $@.$$$$ || mv $@.$$$$ $@; }
.PHONY: always

# Stands for what the files of CONTENT_NAME hold. A file that is copied or unpacked may be older than its last build.
$(GEN)/%.sha256: $$(CONTENT_$$*) always
	@mkdir -p $(@D)
	sha256sum $(CONTENT_$*) $(UPDATE)

include $(sort $(wildcard */rules.mk */*/rules.mk */*/*/rules.mk))

.PHONY: all built clean
all:
	tests/need-packages --check $(PACKAGES)
	@$(MAKE) built
built: $(ALL) $(HEADERS) $(BUILD)/lib/libweft.so
	@:

$(foreach header,$(PUBLIC_HEADERS),$(eval $(BUILD)/include/$(notdir $(header)): $(header) ; @install -Dm644 $$< $$@))

$(BUILD)/obj/%.c.o: %.c | $(HEADERS)
	@mkdir -p $(@D)
	$(call progress,compiling $<)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.cpp.o: %.cpp | $(HEADERS)
	@mkdir -p $(@D)
	$(call progress,compiling $<)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

# The tools are for the command, so a process that loads the library is spared their libraries.
$(BUILD)/lib/libweft.so: $(filter-out $(BUILD)/obj/driver/tools/%,$(LIB))
	@mkdir -p $(@D)
	@echo '{ global: weft_*; local: *; };' > $(GEN)/exports.map
	$(CXX) -shared $(LDFLAGS) -Wl,-soname,$(SONAME),--version-script=$(GEN)/exports.map $^ \
	  $(filter-out -lzip,$(LDLIBS)) -o $(@D)/$(SONAME)
	@ln -sf $(SONAME) $@

# Where there is micromamba, an environment that sets FROM_CONDA starts with those packages, and pip finds them there.
$(ENVIRONMENTS):
	$(call progress,installing the Python packages of $<)
	$(if $(and $(FROM_CONDA),$(MICROMAMBA)), \
	  rm -rf $(@D) && $(MICROMAMBA) create -q -y -p $(abspath $(@D)) -c conda-forge python=3.11 pip $(FROM_CONDA), \
	  tests/need-packages python3-venv && /usr/bin/python3 -m venv $(@D))
	PIP_ROOT_USER_ACTION=ignore $(@D)/bin/pip install -q --no-compile -r $<
	touch $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
ifndef VERBOSE
.SILENT:
endif
endif
