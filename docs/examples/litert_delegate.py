"""Runs a TFLite model from LiteRT on the Verilog. Usage: litert_delegate.py MODEL.tflite INPUT.npy"""

import sys

import numpy as np
import weft.litert
from ai_edge_litert.interpreter import Interpreter

interpreter = Interpreter(sys.argv[1], experimental_delegates=[weft.litert.delegate(backend="rtl")])
interpreter.allocate_tensors()
interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.load(sys.argv[2])[:1])
interpreter.invoke()
print(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
print(weft.counters())
print("left to LiteRT:", weft.left_nodes())
