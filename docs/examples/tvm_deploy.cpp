// Runs an exported module from TVM's C++ runtime: tvm_deploy MODULE.so INPUT OUTPUT DTYPE EXTENT...
// The files hold the bare elements of the module's one input and one output.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/module.h>

#include <fstream>
#include <iostream>

#include "weft_session.h"

namespace ffi = tvm::ffi;
using ffi::Tensor;

static Tensor run(const char *path, const Tensor &input) {
  ffi::Module library = ffi::Module::LoadFromFile(path);
  auto machine = library->GetFunction("vm_load_executable").value()().cast<ffi::Module>();
  int cpu = kDLCPU, naive_allocator = 1;
  machine->GetFunction("vm_initialization").value()(cpu, 0, naive_allocator, cpu, 0, naive_allocator);
  return machine->GetFunction("main").value()(input).cast<Tensor>();
}

static void print_cycles() {
  weft_device *device = nullptr;
  if (weft_shared_device(&device) != WEFT_OK) throw std::runtime_error(weft_last_error());
  weft_report totals;
  weft_device_totals(device, &totals, sizeof totals, false);
  std::cout << totals.cost.cycles << " cycles, " << totals.cost.macs << " MACs\n";
}

int main(int count, char **words) try {
  if (count < 5) throw std::runtime_error("usage: tvm_deploy MODULE.so INPUT OUTPUT DTYPE EXTENT...");
  std::vector<int64_t> shape;
  for (int i = 5; i < count; i++) shape.push_back(std::stoll(words[i]));
  auto allocate = ffi::Function::GetGlobalRequired("runtime.TVMTensorAllocWithScope");
  auto input =
      allocate(ffi::Shape(shape), ffi::StringToDLDataType(words[4]), DLDevice{kDLCPU, 0}, nullptr).cast<Tensor>();
  auto bytes = [](const Tensor &tensor) { return static_cast<std::streamsize>(ffi::GetDataSize(tensor)); };
  if (!std::ifstream(words[2]).read(static_cast<char *>(input.data_ptr()), bytes(input)))
    throw std::runtime_error("the input file is missing or too short");
  Tensor output = run(words[1], input);
  if (!std::ofstream(words[3]).write(static_cast<char *>(output.data_ptr()), bytes(output)).flush())
    throw std::runtime_error("the output file cannot be written");
  print_cycles();
} catch (const std::exception &failure) {
  std::cerr << failure.what() << "\n";
  return 1;
}
