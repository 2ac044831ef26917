LIB_SOURCES += $(GEN)/program.pb-c.c
GENERATED += $(GEN)/program.pb-c.h

$(GEN)/program.pb-c.c $(GEN)/program.pb-c.h &: compiler/program/program.proto
	@mkdir -p $(GEN)
	protoc-c --proto_path=$(<D) --c_out=$(GEN) $<
