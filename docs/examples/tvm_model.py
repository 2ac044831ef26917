"""A quantised TFLite model through TVM's own front end, on the core: tvm_model.py MODEL.tflite INPUT.npy [OUT.so]"""

import sys
from pathlib import Path

import numpy as np
import tflite
import tvm
import weft.tvm
from tvm.relax.frontend.tflite import from_tflite

module = weft.tvm.Offload()(from_tflite(tflite.Model.GetRootAsModel(Path(sys.argv[1]).read_bytes())))
print(weft.tvm.placement(module))
executable = tvm.compile(module, "llvm")
machine = tvm.relax.VirtualMachine(executable, tvm.cpu())
print(machine["main"](tvm.runtime.tensor(np.load(sys.argv[2])[:1])).numpy(), weft.counters().cycles, "cycles")
if sys.argv[3:]:
    executable.export_library(sys.argv[3])
