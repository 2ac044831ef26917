// TVM's ext_dev and vpi devices. A tensor's data pointer is the host's mapping of the simulated memory, because the
// code that TVM generates for these devices runs on the host and follows that pointer.
#include <tvm/ffi/container/tuple.h>
#include <tvm/runtime/device_api.h>

#include <cstring>
#include <map>
#include <mutex>

#include "driver/tvm/plugin.h"
#include "weft_session.h"

namespace weft_tvm {

// The weft package opens the devices if it is there, so that its arrays and TVM's share them.
Core core_of(DLDevice device) {
  Core core = {};
  core.options.size = sizeof core.options;
  if (auto open = tvm::ffi::Function::GetGlobal("weft.open_device")) {
    auto opened = (*open)(device).cast<tvm::ffi::Tuple<void *, void *, int64_t>>();
    core = {static_cast<weft_device *>(opened.get<0>()), *static_cast<weft_compile_options *>(opened.get<1>()),
            opened.get<2>()};
  } else if (device.device_id == 0 && (device.device_type == kDLCPU || device.device_type == kDLExtDev)) {
    check(weft_shared_device(&core.device));
  } else {
    TVM_FFI_THROW(ValueError) << "without Python, Weft's tensors must be on cpu(0) or ext_dev(0)";
  }
  core.options.config = weft_device_config(core.device);
  return core;
}

namespace {

using tvm::Device;
using tvm::runtime::DeviceAttrKind;

class WeftDevices final : public tvm::runtime::DeviceAPI {
 public:
  void SetDevice(Device) override {}

  // Every call has ended when it returns.
  void StreamSync(Device, TVMStreamHandle) override {}

  void GetAttr(Device device, DeviceAttrKind kind, tvm::ffi::Any *value) override {
    if (kind == DeviceAttrKind::kExist) *value = device.device_id >= 0;
    if (kind == DeviceAttrKind::kDriverVersion) *value = tvm::ffi::String(WEFT_VERSION);
    if (kind == DeviceAttrKind::kDeviceName)
      *value = std::string("Weft ") + weft_device_backend(core_of(device).device);
  }

  bool SupportsDevicePointerArithmeticsOnHost() override { return true; }

  void *AllocDataSpace(Device device, size_t bytes, size_t alignment, DLDataType) override {
    if (alignment > kAlignment) TVM_FFI_THROW(ValueError) << "Weft aligns to " << kAlignment << ", not " << alignment;
    Allocation made = {core_of(device).device, 0, bytes};
    void *mapped = nullptr;
    check(weft_device_allocate(made.device, bytes ? bytes : 1, &made.address));
    check(weft_device_map(made.device, made.address, bytes, &mapped));
    std::lock_guard<std::mutex> guard(lock_);
    allocations_[mapped] = made;
    return mapped;
  }

  // This calls no Python, since tensors may outlive the interpreter.
  void FreeDataSpace(Device, void *mapped) override {
    std::unique_lock<std::mutex> guard(lock_);
    auto found = allocations_.extract(mapped);
    guard.unlock();
    if (found) weft_device_free(found.mapped().device, found.mapped().address);
  }

  weft_address Address(const void *mapped) {
    std::lock_guard<std::mutex> guard(lock_);
    auto next = allocations_.upper_bound(mapped);
    if (next == allocations_.begin()) return 0;
    const auto &[start, made] = *--next;
    size_t offset = reinterpret_cast<uintptr_t>(mapped) - reinterpret_cast<uintptr_t>(start);
    return offset < made.bytes ? made.address + offset : 0;
  }

 protected:
  void CopyDataFromTo(const void *from, size_t from_offset, void *to, size_t to_offset, size_t bytes, Device, Device,
                      DLDataType, TVMStreamHandle) override {
    if (bytes) std::memmove(static_cast<char *>(to) + to_offset, static_cast<const char *>(from) + from_offset, bytes);
  }

 private:
  struct Allocation {
    weft_device *device;
    weft_address address;
    size_t bytes;
  };
  static constexpr size_t kAlignment = 256;

  std::mutex lock_;
  std::map<const void *, Allocation> allocations_;
};

// Never destroyed: TVM keeps the pointer until the process ends.
WeftDevices *devices() {
  static auto *const only = new WeftDevices;
  return only;
}

}  // namespace

weft_address address_of(const DLTensor &tensor) {
  return devices()->Address(static_cast<const char *>(tensor.data) + tensor.byte_offset);
}

TVM_FFI_STATIC_INIT_BLOCK() {
  auto factory = tvm::ffi::Function::FromTyped([] { return static_cast<void *>(devices()); });
  for (const char *name : {"device_api.ext_dev", "device_api.vpi"}) tvm::ffi::Function::SetGlobal(name, factory, true);
}

}  // namespace weft_tvm
