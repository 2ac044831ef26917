"""Runs an ONNX model from ONNX Runtime on the Verilog. Usage: ort_provider.py MODEL.onnx INPUT.npy"""

import sys

import numpy as np
import weft.ort

session = weft.ort.session(sys.argv[1], backend="rtl")
sample = np.load(sys.argv[2])[:1]
print(session.run(None, {session.get_inputs()[0].name: sample})[0])
print(weft.counters())
print("left to the CPU:", weft.left_nodes())
