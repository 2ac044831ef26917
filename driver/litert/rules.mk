# The external delegate for LiteRT.
ALL += $(BUILD)/lib/libweft_litert.so
INSTALLED += lib/libweft_litert.so

$(BUILD)/lib/libweft_litert.so: $(call objects,$(wildcard driver/litert/*.c)) $(BUILD)/lib/libweft.so
	$(call link_plug_in,tflite_plugin_create_delegate; tflite_plugin_destroy_delegate)
