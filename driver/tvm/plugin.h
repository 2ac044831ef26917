// What the files of libweft_tvm.so share. Loading the library registers its devices and functions with TVM.
#ifndef DRIVER_TVM_PLUGIN_H
#define DRIVER_TVM_PLUGIN_H

#include <tvm/ffi/container/shape.h>
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/function.h>

#include <memory>

#include "weft_graph.h"
#include "weft_model.h"

namespace weft_tvm {

// Throws what the weft package would raise.
inline void check(weft_status status) {
  if (status == WEFT_OK) return;
  if (status == WEFT_INTERRUPTED) throw tvm::ffi::EnvErrorAlreadySet();
  const char *kind = status == WEFT_BAD_INPUT     ? "ValueError"
                     : status == WEFT_UNSUPPORTED ? "NotImplementedError"
                     : status == WEFT_NO_MEMORY   ? "MemoryError"
                                                  : "WeftError";
  throw tvm::ffi::Error(kind, weft_last_error(), "");
}

// Where work on the tensors of one of TVM's devices runs.
struct Core {
  weft_device *device;
  weft_compile_options options;
  int64_t opening;  // differs each time that Python opens a device
};

Core core_of(DLDevice device);

// The device's address of a tensor that TVM allocated there, or else 0.
weft_address address_of(const DLTensor &tensor);

// The graph in a tensor of bytes that driver/python/weft/tvm/_nodes.py wrote.
struct Subgraph {
  Subgraph(const DLTensor &description, const tvm::ffi::Shape &extents);

  std::unique_ptr<weft_graph, decltype(&weft_graph_destroy)> graph{nullptr, weft_graph_destroy};
  weft_value last = WEFT_NO_VALUE;
};

weft_dtype dtype_of(const tvm::ffi::String &name);

}  // namespace weft_tvm

#endif
