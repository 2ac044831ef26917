# The stand-in steps over each register access with x86's trap flag, and takes the place of some system calls. So these
# tests are a program of their own.
TEST_PACKAGES += device-tree-compiler dt-schema
TESTS += $(if $(filter x86_64,$(shell uname -m)),platforms)

$(BUILD)/tests/platforms: $(call objects,tests/unit/main.c $(wildcard tests/platforms/*.c)) $$(LIB)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -lcunit $(patsubst %,-Xlinker --wrap=%,mmap munmap poll read write) -o $@

.PHONY: platforms
platforms: $(BUILD)/tests/platforms
	TEST= $<
