# TVM's DeviceAPI is a C++ class, so this one library needs TVM's headers. They are those of the virtual environment,
# unless TVM_PYTHON names another interpreter that has TVM.
TVM_PYTHON ?= $(VENV)/bin/python
TVM_READY = $(if $(filter $(VENV)/bin/python,$(TVM_PYTHON)),$(VENV)/ready)
TVM_INCLUDES = $(shell '$(TVM_PYTHON)' -c 'import importlib.util as u, shlex; \
  print(*("-isystem " + shlex.quote(u.find_spec(p).submodule_search_locations[0] + "/include") for p in ("tvm", "tvm_ffi")))')
FRAMEWORK_NEEDS += $(BUILD)/lib/libweft_tvm.so

$(BUILD)/obj/driver/tvm/%.o: driver/tvm/%.cpp $$(TVM_READY) | $$(HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(TVM_INCLUDES) $(CXXFLAGS) -std=c++20 -fvisibility=hidden -MMD -MP -c $< -o $@

# TVM's own symbols stay undefined: `import tvm` has made them global before this loads.
$(BUILD)/lib/libweft_tvm.so: $(BUILD)/obj/driver/tvm/device_api.o $(BUILD)/lib/libweft.so
	$(CXX) -shared $(LDFLAGS) $< -L$(@D) -lweft -Wl,-rpath,'$$ORIGIN' -o $@

$(BUILD)/tidy/driver/tvm/device_api.cpp.ok: TIDY_FLAGS = -std=c++20 $(TVM_INCLUDES)
$(BUILD)/tidy/driver/tvm/device_api.cpp.ok: | $$(TVM_READY)
