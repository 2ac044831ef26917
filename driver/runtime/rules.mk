# The freestanding runtime. libweft holds the same code, but for the messages.
LIB_SOURCES += $(wildcard driver/runtime/*.c)
PUBLIC_HEADERS += driver/runtime/weft_runtime.h
RUNTIME_SOURCES = $(wildcard $(addsuffix /*.c,driver/runtime driver/runtime/bare driver/core driver/base/kernels)) \
  $(addprefix driver/base/,config.c encoding.c image.c tensor.c) driver/platforms/mmio.c $(GEN)/spec_tables.c
# Sections let a linker drop each kernel that a model does not name.
RUNTIME_CFLAGS = -std=c11 -D_DEFAULT_SOURCE -ffp-contract=off -fno-math-errno -ffunction-sections -fdata-sections -Wall -Wextra -Werror \
  -I. -I$(BUILD)/include -I$(GEN) -include driver/runtime/bare/fused.h

# $(eval $(call runtime_library,FOLDER,COMPILER)) gives the rules for FOLDER/libweft_rt.a. COMPILER names a variable that
# holds the command with its flags. Programs link the library with -Wl,--gc-sections -lm.
define runtime_library
$(1)/runtime/compiler.txt: always
	@mkdir -p $$(@D)
	echo '$$($(2)) $$(RUNTIME_CFLAGS)' $$(UPDATE)

$(1)/runtime/%.c.o: %.c $(1)/runtime/compiler.txt | $$$$(HEADERS)
	@mkdir -p $$(@D)
	$$($(2)) $$(RUNTIME_CFLAGS) -MMD -MP -c $$< -o $$@

$(1)/libweft_rt.a: $$$$(addprefix $(1)/runtime/,$$$$(addsuffix .o,$$$$(RUNTIME_SOURCES)))
	rm -f $$@
	$$$$($$($(2)) -print-prog-name=ar) qcs $$@ $$^

-include $$(shell find $(1)/runtime -name '*.d' 2>/dev/null)
endef

RUNTIME_HOST_CC = $(CC) -O2 $(ARCH) -fPIC
$(eval $(call runtime_library,$(BUILD)/obj/host,RUNTIME_HOST_CC))
$(BUILD)/lib/libweft_rt.a: $(BUILD)/obj/host/libweft_rt.a
	install -Dm644 $< $@
ALL += $(BUILD)/lib/libweft_rt.a
INSTALLED += lib/libweft_rt.a

# For another processor: make runtime RUNTIME_CC='arm-none-eabi-gcc -mcpu=cortex-m4 -Os'
RUNTIME_CC ?= $(RUNTIME_HOST_CC)
$(eval $(call runtime_library,$(BUILD)/cross,RUNTIME_CC))
.PHONY: runtime
runtime: $(BUILD)/cross/libweft_rt.a
	echo 'wrote $<; its headers are in $(BUILD)/include'
