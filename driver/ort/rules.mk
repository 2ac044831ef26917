# The execution provider for ONNX Runtime.
ALL += $(BUILD)/lib/libweft_ort.so
INSTALLED += lib/libweft_ort.so

$(BUILD)/lib/libweft_ort.so: $(call objects,$(wildcard driver/ort/*.c) $(GEN)/onnx.pb-c.c) $(BUILD)/lib/libweft.so
	$(call link_plug_in,CreateEpFactories; ReleaseEpFactory) -lprotobuf-c

# The runtime's own headers, for the test of abi.h and calls.def. Without them that test skips.
END_TO_END_NEEDS += $(BUILD)/onnxruntime/ready
$(BUILD)/onnxruntime/ready:
	if $(or $(MICROMAMBA),false) create -q -y --no-deps -p $(abspath $(@D)) -c conda-forge 'onnxruntime-cpp=1.24.2=*cpu'; \
	then touch $@; else echo "  skipping the check against ONNX Runtime's headers, which come from conda-forge through micromamba"; fi
