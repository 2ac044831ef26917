LIB_SOURCES += $(wildcard driver/api/energy/*.c)

$(GEN)/energy_tables.h: driver/api/energy/logic.csv driver/api/energy/memories.csv
	@mkdir -p $(@D)
	sed '/^#/d; s/["\\]/\\&/g; s/.*/"&\\n"/' $^ > $@
$(call objects,driver/api/energy/table.c) $(BUILD)/tidy/driver/api/energy/table.c.ok: $(GEN)/energy_tables.h
