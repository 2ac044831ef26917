# The ONNX reader that protoc-c writes from Debian's copy of the format's definition.
ONNX_PROTO ?= /usr/include/onnx/onnx.proto
PACKAGES += libonnx-dev
GENERATED += $(GEN)/onnx.pb-c.h
LIB_SOURCES += $(GEN)/onnx.pb-c.c

$(GEN)/onnx.pb-c.h $(GEN)/onnx.pb-c.c &: $(wildcard $(ONNX_PROTO))
	@mkdir -p $(GEN)
	protoc-c --c_out=$(GEN) -I$(dir $(ONNX_PROTO)) $(notdir $(ONNX_PROTO))
