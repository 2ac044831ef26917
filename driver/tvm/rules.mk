# TVM's devices and functions are C++ classes, so this library needs its headers. They are those of the virtual
# environment, unless TVM_PYTHON names another interpreter that has TVM.
TVM_PYTHON ?= $(VENV)/bin/python
TVM_READY = $(if $(filter $(VENV)/bin/python,$(TVM_PYTHON)),$(VENV)/ready)
TVM_FOLDERS = $(shell '$(TVM_PYTHON)' -c 'import importlib.util as u, shlex; \
  print(*("$1" + shlex.quote(u.find_spec(p).submodule_search_locations[0] + "/$2") for p in ("tvm", "tvm_ffi")))')
TVM_INCLUDES = $(call TVM_FOLDERS,-isystem ,include)
TVM_SOURCES := $(wildcard driver/tvm/*.cpp)
FRAMEWORK_NEEDS += $(BUILD)/lib/libweft_tvm.so

$(BUILD)/obj/driver/tvm/%.o: driver/tvm/%.cpp $$(TVM_READY) | $$(HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(TVM_INCLUDES) $(CXXFLAGS) -std=c++20 -fvisibility=hidden -MMD -MP -c $< -o $@

# It has no run path to TVM's libraries, since whoever loads it has loaded them.
$(BUILD)/lib/libweft_tvm.so: $(TVM_SOURCES:%.cpp=$(BUILD)/obj/%.o) $(BUILD)/lib/libweft.so
	$(CXX) -shared $(LDFLAGS) $(filter %.o,$^) -L$(@D) -lweft $(call TVM_FOLDERS,-L,lib) -ltvm_runtime -ltvm_ffi \
	  -Wl,-rpath,'$$ORIGIN' -o $@

TVM_TIDIED := $(patsubst %,$(BUILD)/tidy/%.ok,$(TVM_SOURCES) docs/examples/tvm_deploy.cpp)
$(TVM_TIDIED): TIDY_FLAGS = -std=c++20 $(TVM_INCLUDES)
$(TVM_TIDIED): | $$(TVM_READY)
