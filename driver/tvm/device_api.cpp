// TVM's ext_dev and vpi devices. A tensor's data pointer is the host's mapping of the simulated memory, because the
// code that TVM generates for these devices runs on the host and follows that pointer.
#include <tvm/ffi/function.h>
#include <tvm/runtime/device_api.h>

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "weft_device.h"

namespace {

using tvm::Device;
using tvm::runtime::DeviceAttrKind;

void check(weft_status status) {
  if (status == WEFT_NO_MEMORY) TVM_FFI_THROW(MemoryError) << weft_last_error();
  if (status != WEFT_OK) TVM_FFI_THROW(RuntimeError) << weft_last_error();
}

// The weft package opens the devices, so that its arrays and TVM's share them.
weft_device *open(Device device) {
  return static_cast<weft_device *>(tvm::ffi::Function::GetGlobalRequired("weft.open_device")(device).cast<void *>());
}

class WeftDevices final : public tvm::runtime::DeviceAPI {
 public:
  void SetDevice(Device) override {}

  // Every call has ended when it returns.
  void StreamSync(Device, TVMStreamHandle) override {}

  void GetAttr(Device device, DeviceAttrKind kind, tvm::ffi::Any *value) override {
    if (kind == DeviceAttrKind::kExist) *value = device.device_id >= 0;
    if (kind == DeviceAttrKind::kDriverVersion) *value = tvm::ffi::String(WEFT_VERSION);
    if (kind == DeviceAttrKind::kDeviceName) *value = std::string("Weft ") + weft_device_backend(open(device));
  }

  bool SupportsDevicePointerArithmeticsOnHost() override { return true; }

  void *AllocDataSpace(Device device, size_t bytes, size_t alignment, DLDataType) override {
    if (alignment > kAlignment) TVM_FFI_THROW(ValueError) << "Weft aligns to " << kAlignment << ", not " << alignment;
    Allocation made = {open(device), 0};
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

 protected:
  void CopyDataFromTo(const void *from, size_t from_offset, void *to, size_t to_offset, size_t bytes, Device, Device,
                      DLDataType, TVMStreamHandle) override {
    if (bytes) std::memmove(static_cast<char *>(to) + to_offset, static_cast<const char *>(from) + from_offset, bytes);
  }

 private:
  struct Allocation {
    weft_device *device;
    weft_address address;
  };
  static constexpr size_t kAlignment = 256;

  std::mutex lock_;
  std::unordered_map<void *, Allocation> allocations_;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) void weft_tvm_register_devices() {
  // Never destroyed: TVM keeps the pointer until the process ends.
  static tvm::runtime::DeviceAPI *const devices = new WeftDevices;
  auto factory = tvm::ffi::Function::FromTyped([] { return static_cast<void *>(devices); });
  for (const char *name : {"device_api.ext_dev", "device_api.vpi"}) tvm::ffi::Function::SetGlobal(name, factory, true);
}
