END_TO_END_NEEDS += $(BUILD)/tests/failing.so

$(BUILD)/tests/failing.so: $(call objects,tests/e2e/failing.c)
	@mkdir -p $(@D)
	$(CC) -shared $^ -o $@
