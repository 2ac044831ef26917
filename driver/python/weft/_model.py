"""Whole models."""

import dataclasses
import os
import weakref
from collections.abc import Mapping
from ctypes import byref, c_size_t, c_void_p
from typing import Any

import numpy as np

from ._arguments import argument, home, place, plain, shape_of
from ._array import NDArray, borrow, empty, expect
from ._context import HOST, Context, ContextLike, open_device, simulated
from ._native import PathLike, c_path, check, lib, read_json
from ._structs import DTYPES, weft_argument, weft_compile_options, weft_named_tensor, weft_port, weft_state

Source = PathLike | bytes | bytearray | memoryview


@dataclasses.dataclass(frozen=True)
class Port:
    """An input or output. Where the model gives it one scale, real = scale * (stored - zero_point)."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    scale: float | None
    zero_point: int
    alias: str | None = dataclasses.field(default=None, compare=False)  # its name in a TFLite signature


class _Program:
    """Owns a weft_program. Devices unload it when it goes, and finalizers run newest first, so they do that before."""

    def __init__(self, source: Source, options: weft_compile_options) -> None:
        self.handle = c_void_p()
        if isinstance(source, str | os.PathLike):
            check(lib.weft_compile(c_path(source), byref(options), byref(self.handle)))
        else:
            content = bytes(source)
            check(lib.weft_compile_bytes(content, c_size_t(len(content)), byref(options), byref(self.handle)))
        weakref.finalize(self, lib.weft_program_destroy, self.handle).atexit = False

    def ports(self, side: str) -> tuple[Port, ...]:
        ports = []
        for index in range(getattr(lib, f"weft_program_{side}_count")(self.handle)):
            port = weft_port()
            check(getattr(lib, f"weft_program_{side}")(self.handle, index, byref(port)))
            name, dtype = port.name.decode(errors="replace"), np.dtype(DTYPES[port.type.dtype])
            alias = getattr(lib, f"weft_program_{side}_alias")(self.handle, index)
            alias = alias and alias.decode(errors="replace")
            ports.append(Port(name, shape_of(port.type), dtype, port.scale or None, port.zero_point, alias))
        return tuple(ports)


def _samples(port: Port, array: NDArray) -> int:
    """How many samples an input stacks on axis 0."""
    if array.dtype.kind == "f" and port.dtype.kind in "iu" and port.scale:
        raise TypeError(
            f"{port.name}: expected {port.dtype}, got {array.dtype}; quantise it as round(x / {port.scale:.9g}) + "
            f"{port.zero_point}, clip it and convert it with .astype('{port.dtype}')"
        )
    expect(port.name, array, [port.dtype])
    if array.shape == port.shape or (port.shape[:1] == (1,) and array.shape == port.shape[1:]):
        return 1
    rows = port.shape[0] if port.shape else 1
    if array.shape and array.shape[1:] == port.shape[1:] and rows and array.shape[0] % rows == 0:
        return array.shape[0] // rows
    moved = sorted(array.shape[1:]) == sorted(port.shape[1:])
    raise ValueError(
        f"{port.name}: expected shape {port.shape}, or a stack of such on axis 0, got {array.shape}; "
        + ("transpose it to the model's layout" if moved else "reshape or resize it")
    )


def _stacked(shape: tuple[int, ...], samples: int) -> tuple[int, ...]:
    if samples == 1:
        return shape
    return (shape[0] * samples, *shape[1:]) if shape else (samples,)


def _sample_arguments(ports: tuple[Port, ...], stacks: list[NDArray], sample: int) -> Any:
    made = (argument(port.name, stack[sample]) for port, stack in zip(ports, stacks, strict=True))
    return (weft_argument * len(ports))(*made)


class Model:
    """A compiled model. Call it with its inputs, in order or by name, to get its output or a tuple of them."""

    def __init__(
        self,
        source: Source,
        ctx: Context,
        inputs: Mapping[str, Any],
        signature: str | None = None,
        oracle: str | None = None,
        state: Mapping[str, str] | None = None,
        stream: bool = False,
    ) -> None:
        device = open_device(ctx)
        options = weft_compile_options.from_buffer_copy(device.compiling)
        options.config = lib.weft_device_config(device.handle)
        options.signature = None if signature is None else signature.encode()
        options.oracle = None if oracle is None else oracle.encode()
        pairs = [weft_state(taken.encode(), given.encode()) for taken, given in (state or {}).items()]
        options.states, options.state_count, options.stream = (weft_state * len(pairs))(*pairs), len(pairs), stream
        offered = {name: borrow(name, value).copyto(HOST) for name, value in inputs.items()}
        tensors = [weft_named_tensor(name.encode(), argument(name, array).tensor) for name, array in offered.items()]
        options.inputs, options.input_count = (weft_named_tensor * len(tensors))(*tensors), len(tensors)
        self._program = _Program(source, options)
        self._latest = self.ctx = ctx
        self._used: set[Context] = set()
        self.inputs = self._program.ports("input")
        self.outputs = self._program.ports("output")

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        arrays = self._bind(inputs, named)
        counts = {port.name: _samples(port, array) for port, array in zip(self.inputs, arrays.values(), strict=True)}
        samples = max(counts.values(), default=1)
        if any(count != samples for count in counts.values()):
            raise ValueError(f"expected as many samples in each input, got {counts}; cut them to one length")
        ctx = place(arrays, None, self.ctx)
        results = [empty(_stacked(port.shape, samples), port.dtype, home(arrays)) for port in self.outputs]
        self._run(ctx, samples, [plain(array) for array in arrays.values()], results)
        return results[0] if len(results) == 1 else tuple(results)

    def _bind(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> dict[str, NDArray]:
        names = [port.name for port in self.inputs]
        if len(inputs) == 1 and not named and isinstance(inputs[0], Mapping):
            return self._bind((), dict(inputs[0]))
        aliases = {port.alias: port.name for port in self.inputs if port.alias and port.alias not in names}
        keys = [aliases.get(key, key) for key in named]
        if len(inputs) > len(names) or sorted(keys) != sorted(set(names[len(inputs) :])):
            known = f"{names} or {list(aliases)}" if aliases else names
            raise TypeError(f"expected the inputs {known}, got {len(inputs)} in order and {list(named)} by name")
        values = dict(zip(names, inputs, strict=False)) | dict(zip(keys, named.values(), strict=True))
        return {name: borrow(name, values[name]) for name in names}

    def _run(self, ctx: Context, samples: int, inputs: list[NDArray], outputs: list[NDArray]) -> None:
        inputs = [array.reshape((samples, *port.shape)) for port, array in zip(self.inputs, inputs, strict=True)]
        outputs = [array.reshape((samples, *port.shape)) for port, array in zip(self.outputs, outputs, strict=True)]
        device = open_device(ctx)
        with device.lock:
            model = device.model(self._program.handle, self._program)
            self._latest = ctx
            self._used.add(ctx)

            def run_all() -> int:
                lib.weft_model_clear_report(model)
                for sample in range(samples):
                    read = _sample_arguments(self.inputs, inputs, sample)
                    written = _sample_arguments(self.outputs, outputs, sample)
                    if status := lib.weft_model_run(model, read, len(read), written, len(written), None):
                        return int(status)
                return 0

            device.simulate(run_all)

    def reset(self) -> None:
        """Starts the model's state afresh. Until then each sample, in a stack too, goes on from the one before."""
        for ctx in tuple(self._used):
            device = open_device(ctx)
            with device.lock:
                check(lib.weft_model_reset(device.model(self._program.handle, self._program)))

    def report(self) -> dict[str, Any]:
        """What the latest call cost, in all and by layer, as `weft run --report` writes it."""
        device = open_device(self._latest)
        with device.lock:
            return dict(read_json(lib.weft_model_report_json, device.model(self._program.handle, self._program)))

    def save(self, path: PathLike) -> None:
        """Writes a .weft file, which `compile` and the `weft` command load."""
        check(lib.weft_program_save(self._program.handle, c_path(path)))


def compile(
    model: Source,
    ctx: ContextLike | None = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    signature: str | None = None,
    oracle: str | None = None,
    state: Mapping[str, str] | None = None,
    stream: bool = False,
) -> Model:
    """Compiles a TFLite, ONNX or StableHLO model for the configuration of `ctx`, or loads a .weft program.

    `model` is the path of its file, or its bytes.
    `inputs` gives sample inputs by name, for a model that leaves shapes open or takes its scales as inputs.
    `signature` chooses one of a TFLite file's, in place of serving_default.
    `oracle="litert"` makes a TFLite model round as LiteRT's reference kernels do, in place of TensorFlow's.
    `state` names inputs, and for each the output that gives its value for the next sample.
    `stream=True` finds the state of an ONNX model's recurrent operators instead.
    """
    if not isinstance(model, str | os.PathLike | bytes | bytearray | memoryview):
        kind = type(model).__name__
        raise TypeError(f"model: expected the path or bytes of a model, got {kind}; convert and serialise it first")
    return Model(model, simulated(ctx), inputs or {}, signature, oracle, state, stream)
