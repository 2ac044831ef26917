// The functions that a module calls, and those that the weft package asks.
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/reflection/registry.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>
#include <vector>

#include "driver/tvm/plugin.h"

namespace weft_tvm {
namespace {

using tvm::ffi::Shape;
using tvm::ffi::String;
using tvm::ffi::Tensor;
using Description = tvm::ffi::ObjectPtr<tvm::ffi::Object>;

// A subgraph is compiled when it first runs, since only then are the core and the symbolic extents known.
struct Compiled {
  bool Serves(const Description &other, const Shape &wanted, const Core &core) const {
    return description.lock() == other && opening == core.opening && std::ranges::equal(extents, wanted) &&
           std::memcmp(weft_program_config(program.get()), core.options.config, sizeof(weft_config)) == 0;
  }

  tvm::ffi::WeakObjectPtr<tvm::ffi::Object> description;  // a constant of the virtual machine
  Shape extents;
  int64_t opening;
  std::shared_ptr<weft_program> program;
  std::string report;  // of its latest run
};

class Programs {
 public:
  std::shared_ptr<Compiled> Get(const Tensor &description, const Shape &extents, const Core &core) {
    Description object = tvm::ffi::details::ObjectUnsafe::ObjectPtrFromObjectRef<tvm::ffi::Object>(description);
    if (auto found = Find(object, extents, core)) return found;
    weft_program *program = nullptr;
    check(weft_graph_compile(Subgraph(*description.GetDLTensorPtr(), extents).graph.get(), &core.options, &program));
    auto made = std::make_shared<Compiled>(Compiled{{}, extents, core.opening, {program, weft_program_destroy}, {}});
    made->description = tvm::ffi::WeakObjectPtr<tvm::ffi::Object>(object);
    std::lock_guard<std::mutex> guard(lock_);
    int kept = 0;
    latest_first_.remove_if([&](const auto &old) {
      return old->description.expired() || (old->description.lock() == object && ++kept >= kVariants);
    });
    return latest_first_.emplace_front(made);
  }

  void Keep(Compiled &compiled, const char *report) {
    std::lock_guard<std::mutex> guard(lock_);
    compiled.report = report;
  }

  tvm::ffi::Array<String> Reports(bool reset) {
    std::lock_guard<std::mutex> guard(lock_);
    tvm::ffi::Array<String> reports;
    for (auto at = latest_first_.rbegin(); at != latest_first_.rend(); ++at) {
      if (!(*at)->report.empty()) reports.push_back((*at)->report);
      if (reset) (*at)->report.clear();
    }
    return reports;
  }

 private:
  static constexpr int kVariants = 16;  // of one subgraph, for other extents or cores

  std::shared_ptr<Compiled> Find(const Description &description, const Shape &extents, const Core &core) {
    std::lock_guard<std::mutex> guard(lock_);
    auto found = std::ranges::find_if(latest_first_, [&](auto &c) { return c->Serves(description, extents, core); });
    if (found == latest_first_.end()) return nullptr;
    latest_first_.splice(latest_first_.begin(), latest_first_, found);
    return *found;
  }

  std::mutex lock_;
  std::list<std::shared_ptr<Compiled>> latest_first_;
};

// Never destroyed, since TVM's libraries may be gone by then.
Programs &programs() {
  static auto *const only = new Programs;
  return *only;
}

weft_argument argument_of(const DLTensor &tensor, DLDevice home) {
  if (tensor.ndim > WEFT_MAX_RANK || !tvm::ffi::IsContiguous(tensor))
    TVM_FFI_THROW(ValueError) << "weft.run: expected contiguous tensors of at most " << WEFT_MAX_RANK << " axes";
  weft_argument argument = {{{dtype_of(tvm::ffi::DLDataTypeToString(tensor.dtype)), tensor.ndim, {}}, nullptr}, 0};
  std::copy_n(tensor.shape, tensor.ndim, argument.tensor.type.shape);
  argument.tensor.data = static_cast<char *>(tensor.data) + tensor.byte_offset;
  bool at_home = tensor.device.device_type == home.device_type && tensor.device.device_id == home.device_id;
  if (at_home && home.device_type != kDLCPU) argument.address = address_of(tensor);
  return argument;
}

// The model is loaded for one run, so that no subgraph keeps Python from closing a device.
void run_once(Compiled &compiled, weft_device *device, const std::vector<weft_argument> &arguments) {
  weft_model *loaded = nullptr;
  check(weft_model_load(device, compiled.program.get(), &loaded));
  std::unique_ptr<weft_model, decltype(&weft_model_unload)> model(loaded, weft_model_unload);
  int all = static_cast<int>(arguments.size()),
      inputs = std::min(all, weft_program_input_count(compiled.program.get()));
  weft_wait_options wait = {
      sizeof wait, 0, [](void *, uint32_t, uint32_t) { return TVMFFIEnvCheckSignals() == 0; }, {}};
  check(weft_model_run(loaded, arguments.data(), inputs, arguments.data() + inputs, all - inputs, &wait));
  char *report = nullptr;
  check(weft_model_report_json(loaded, &report));
  programs().Keep(compiled, std::unique_ptr<char, decltype(&free)>(report, free).get());
}

// weft.run(description, extents, inputs..., outputs...)
void run(tvm::ffi::PackedArgs given, tvm::ffi::Any * /*result*/) {
  if (given.size() < 3) TVM_FFI_THROW(TypeError) << "expected weft.run(description, extents, inputs..., outputs...)";
  DLDevice home = given[given.size() - 1].cast<DLTensor *>()->device;
  std::vector<weft_argument> arguments;
  for (int i = 2; i < given.size(); i++) arguments.push_back(argument_of(*given[i].cast<DLTensor *>(), home));
  Core core = core_of(home);
  run_once(*programs().Get(given[0].cast<Tensor>(), given[1].cast<Shape>(), core), core.device, arguments);
}

// Of the subgraph's last node. It is empty if the device takes that.
String why_not(const Tensor &description, const Shape &extents) {
  Subgraph subgraph(*description.GetDLTensorPtr(), extents);
  const char *reason = nullptr;
  check(weft_graph_why_not(subgraph.graph.get(), subgraph.last, nullptr, &reason));
  return reason ? reason : "";
}

}  // namespace

TVM_FFI_STATIC_INIT_BLOCK() {
  tvm::ffi::reflection::GlobalDef()
      .def_packed("weft.run", run)
      .def("weft.why_not", why_not)
      .def("weft.reports", [](bool reset) { return programs().Reports(reset); });
}

}  // namespace weft_tvm
