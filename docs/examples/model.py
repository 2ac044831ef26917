"""Runs the first samples of an input file through a model, and writes the waves of its first layer.

Usage: model.py MODEL INPUT.npy WAVES.fst
"""

import sys

import numpy as np
import weft

model_path, input_path, waves_path = sys.argv[1:]
model = weft.compile(model_path)
with weft.waves(waves_path, layer=0):
    output = model(np.load(input_path)[:2])
print(output.asnumpy())
for layer in model.report()["layers"]:
    print(layer["op"], layer["where"], layer["cycles"], layer["host_elements"])
