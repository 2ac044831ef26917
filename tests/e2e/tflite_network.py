"""Builds TFLite files operator by operator, and runs them on the oracle: TensorFlow's reference kernels.

Writing the flatbuffer directly takes milliseconds where the converter takes seconds, and reaches what only old
converters wrote. The oracle runs each operator as it is added, so every tensor knows its shape and a typical value.
"""

from dataclasses import dataclass

import flatbuffers
import numpy as np
import tensorflow as tf
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from tflite_micro.python.tflite_micro import runtime as micro


@dataclass(eq=False)
class Tensor:
    name: str
    value: np.ndarray
    quant: tuple | None = None  # (scale or scales, zero point or zero points)
    axis: int = 0  # of the scales
    constant: bool = False
    open_axes: tuple = ()
    variable: bool = False
    kind: str | None = None  # the file's type, where NumPy has none

    @property
    def shape(self):
        return self.value.shape

    @property
    def dtype(self):
        return self.value.dtype

    @property
    def real(self):
        scale, zero = self.quant or (1, 0)
        return (self.value.astype(np.float64) - zero) * np.mean(scale)


@dataclass
class Operator:
    code: str
    inputs: list
    outputs: list
    options: object  # a dict for a custom operator
    intermediates: tuple = ()


def options(kind, **fields):
    made = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


def _micro_stream(model, samples):
    interpreter = micro.Interpreter.from_bytes(model, arena_size=1 << 24)
    graph = schema.Model.GetRootAs(model).Subgraphs(0)
    names = [graph.Tensors(graph.Outputs(i)).Name().decode() for i in range(graph.OutputsLength())]
    for inputs in samples:
        for i, value in enumerate(inputs):
            interpreter.set_input(value, i)
        interpreter.invoke()
        yield {name: interpreter.get_output(i) for i, name in enumerate(names)}


def stream(model, samples, kernels="BUILTIN_REF"):
    """The outputs, by name, for each list of inputs in turn. `kernels` is LITERT, MICRO or one of TensorFlow's."""
    if kernels == "MICRO":
        yield from _micro_stream(model, samples)
        return
    if kernels == "LITERT":
        kind, resolver = litert.Interpreter, litert.OpResolverType.BUILTIN_REF
    else:
        kind, resolver = tf.lite.Interpreter, tf.lite.experimental.OpResolverType[kernels]
    interpreter = kind(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for inputs in samples:
        for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        yield {port["name"]: interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()}


def oracle(model, inputs, kernels="BUILTIN_REF"):
    """The outputs, by name, for inputs in the model's order."""
    return next(stream(model, [inputs], kernels))


def _write_tensor(tensor, buffers):
    written = schema.TensorT()
    written.name = tensor.name
    written.shape = list(tensor.shape)
    if tensor.open_axes:
        written.shapeSignature = [-1 if i in tensor.open_axes else extent for i, extent in enumerate(tensor.shape)]
    written.type = getattr(schema.TensorType, tensor.kind or tensor.dtype.name.upper())
    written.isVariable = tensor.variable
    if tensor.constant:
        written.buffer = len(buffers)
        buffers.append(schema.BufferT())
        data = np.frombuffer(tensor.value.tobytes(), np.uint8)
        if tensor.kind in ("INT2", "INT4"):
            bits = np.unpackbits(data[:, None], axis=1, count=int(tensor.kind[-1]), bitorder="little")
            data = np.packbits(bits, bitorder="little")
        buffers[-1].data = data
    if tensor.quant:
        written.quantization = quantization = schema.QuantizationParametersT()
        quantization.scale = np.atleast_1d(tensor.quant[0]).astype(np.float32)
        quantization.zeroPoint = np.full(len(quantization.scale), tensor.quant[1], np.int64)
        quantization.quantizedDimension = tensor.axis
    return written


def _write_code(name, old):
    code = schema.OperatorCodeT()
    number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    if number == schema.BuiltinOperator.CUSTOM:
        code.customCode = name
    code.version = 2 if name == "BROADCAST_TO" else 1
    code.deprecatedBuiltinCode = min(number, 127)
    code.builtinCode = 0 if old and number < 127 else number
    return code


def _write_subgraph(inputs, operators, outputs, codes, buffers):
    used = [t for operator in operators for t in (*operator.inputs, *operator.outputs, *operator.intermediates) if t]
    index = {tensor: i for i, tensor in enumerate(dict.fromkeys(inputs + used + outputs))}
    subgraph = schema.SubGraphT()
    subgraph.tensors = [_write_tensor(tensor, buffers) for tensor in index]
    subgraph.inputs, subgraph.outputs = [index[t] for t in inputs], [index[t] for t in outputs]
    subgraph.operators = []
    for operator in operators:
        written = schema.OperatorT()
        written.opcodeIndex = codes.index(operator.code)
        written.inputs = [index.get(t, -1) for t in operator.inputs]
        written.outputs = [index[t] for t in operator.outputs]
        written.intermediates = [index[t] for t in operator.intermediates] or None
        if isinstance(operator.options, dict):
            written.customOptions = np.frombuffer(flexbuffers.Dumps(operator.options), np.uint8)
        elif isinstance(operator.options, schema.StableHLOCompositeOptionsT):
            written.builtinOptions2 = operator.options
            written.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        elif operator.options:
            written.builtinOptions = operator.options
            written.builtinOptionsType = getattr(schema.BuiltinOptions, type(operator.options).__name__[:-1])
        subgraph.operators.append(written)
    return subgraph


def write(inputs, operators, outputs, old=False, callees=()):
    """The bytes of a model. `old` leaves out the wide operator codes. A callee is (inputs, operators, outputs)."""
    subgraphs = [(inputs, operators, outputs), *callees]
    codes = list(dict.fromkeys(operator.code for subgraph in subgraphs for operator in subgraph[1]))
    model = schema.ModelT()
    model.version, model.buffers = 3, [schema.BufferT()]
    model.operatorCodes = [_write_code(code, old) for code in codes]
    model.subgraphs = [_write_subgraph(*subgraph, codes, model.buffers) for subgraph in subgraphs]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class Network:
    def __init__(self, old=False, kernels="BUILTIN_REF"):
        self.old, self.kernels = old, kernels
        self.inputs, self.operators = [], []
        self._names = 0

    def _name(self, stem):
        self._names += 1
        return f"{stem.lower()}_{self._names}"

    def input(self, value, quant=None):
        self.inputs.append(Tensor(self._name("input"), value, quant))
        return self.inputs[-1]

    def constant(self, value, quant=None, axis=0):
        """Lists and Python numbers become int32."""
        array = value if isinstance(value, np.ndarray) else np.array(value, np.int32)
        return Tensor(self._name("constant"), array, quant, axis, constant=True)

    def add_many(self, code, inputs, count, options=None, quant=None, dtype=None, like=None, shape=None):
        """Outputs take their dtype and quantisation from `like`, by default the first input, unless given.

        So it is with their shape for tflite-micro, which works out none."""
        inputs = [t if t is None or isinstance(t, Tensor) else self.constant(t) for t in inputs]
        like = like or inputs[0]
        quant = quant or (None if dtype else like.quant)
        shape = shape or (like.shape if self.kernels == "MICRO" else ())
        outputs = [Tensor(self._name(code), np.zeros(shape, dtype or like.dtype), quant) for _ in range(count)]
        self.operators.append(Operator(code, inputs, outputs, options))
        fed = [t for t in dict.fromkeys(inputs) if t and not t.constant]
        kernels = (
            "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if (code, self.kernels) == ("CUMSUM", "BUILTIN_REF") else self.kernels
        )
        values = oracle(write(fed, self.operators[-1:], outputs), [t.value for t in fed], kernels)
        for tensor in outputs:
            tensor.value = np.asarray(values[tensor.name])
        return outputs

    def add(self, code, inputs, options=None, **output):
        return self.add_many(code, inputs, 1, options, **output)[0]

    @property
    def outputs(self):
        """Every result that nothing reads."""
        read = {t for operator in self.operators for t in operator.inputs}
        return [t for operator in self.operators for t in operator.outputs if t not in read]

    def model(self):
        return write(self.inputs, self.operators, self.outputs, self.old)
