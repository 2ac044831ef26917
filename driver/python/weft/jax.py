"""Options, counters and waveforms of the device in jax.devices("weft"). JAX finds the device without this module."""

import contextlib
import ctypes
import dataclasses
import os
from collections.abc import Iterator
from typing import Any

import jax

from ._native import Error, PathLike, c_path, check, lib, read_json
from ._sessions import library
from ._structs import weft_report
from ._waves import start_waves

__all__ = ["Counters", "configure", "counters", "device", "library_path", "report", "save", "waves"]

_COMPILE_OPTIONS = {"algorithm", "denylist_file", "latency", "tuning_file"}

# As weft_pjrt_header in weft_pjrt.h. JAX puts a header of its own before it.
_MAGIC, _HEADER_BYTES = b"weft pjrt 1\n", 144

_recording = False


def device() -> Any:
    """The core, for jax.device_put and jax.default_device."""
    return jax.devices("weft")[0]


def library_path() -> str:
    """The PJRT plug-in, for another client of XLA. JAX finds it by itself."""
    return library("pjrt")


def configure(**options: int | PathLike | None) -> None:
    """Sets backend, latency, stall_seed, operator_log, tuning_file, denylist_file or algorithm. None is the default.

    Arrays and compiled functions follow the core to a new back end. Options that change a schedule clear JAX's caches.
    """
    if _recording and "backend" in options:
        raise Error("the back end cannot change inside `with weft.jax.waves(...)`; configure it first")
    if _COMPILE_OPTIONS & options.keys():
        jax.clear_caches()
    for key, value in options.items():
        text = None if value is None else c_path(value if isinstance(value, os.PathLike) else str(value))
        check(lib.weft_pjrt_set(key.encode(), text))


@dataclasses.dataclass(frozen=True)
class Counters:
    """What the executions have cost. `cycles` is None if any ran on a back end without timing.

    `macs` is outputs x kernel volume on the array. `counted_macs` is the core's own counter.
    """

    calls: int
    cycles: int | None
    macs: int
    counted_macs: int
    host_macs: int
    host_elements: int
    bytes_loaded: int
    bytes_stored: int
    sim_seconds: float


def counters(*, reset: bool = False) -> Counters:
    """The totals since the last call with `reset`."""
    totals = weft_report()
    lib.weft_pjrt_totals(ctypes.byref(totals), ctypes.c_size_t(ctypes.sizeof(totals)), ctypes.c_bool(reset))
    cost = totals.cost
    return Counters(
        calls=totals.samples,
        cycles=None if cost.cycles < 0 else cost.cycles,
        macs=cost.macs,
        counted_macs=totals.counted_macs,
        host_macs=cost.host_macs,
        host_elements=cost.host_elements,
        bytes_loaded=cost.bytes_loaded,
        bytes_stored=cost.bytes_stored,
        sim_seconds=totals.sim_seconds,
    )


def _sum(values: list[Any]) -> Any:
    """Of numbers, or of dictionaries of them. What is neither is the same in every report."""
    if isinstance(values[0], dict):
        return {key: _sum([value[key] for value in values]) for key in values[0]}
    return sum(values) if isinstance(values[0], int | float) else values[0]


def _joined(blocks: list[dict[str, Any]]) -> dict[str, Any]:
    layers: list[dict[str, Any]] = []
    for block in blocks:
        first = len(layers)
        for layer in block["layers"]:
            merged_into = None if layer["merged_into"] is None else first + layer["merged_into"]
            layers.append(layer | {"merged_into": merged_into, "runs": block["samples"]})
    whole: dict[str, Any] = _sum(blocks) | {key: blocks[0][key] for key in ("version", "config")}
    if whole["cycles"]:
        whole["utilization"] = whole["macs"] / (whole["config"]["array_size"] ** 2 * whole["cycles"])
    return whole | {"samples": 1, "layers": layers}


def report() -> dict[str, Any]:
    """The latest execution, layer by layer, as `weft run --report` writes it.

    With control flow on data it has the layers that ran, each with its number of `runs` and their total cost.
    """
    latest = read_json(lib.weft_pjrt_report_json)
    if latest is None:
        raise Error("there is no report: nothing has run on the Weft device, or the latest run failed")
    return _joined(latest) if isinstance(latest, list) else dict(latest)


def save(compiled: Any, path: PathLike) -> None:
    """Writes the result of jax.jit(f).lower(...).compile() as a .weft file, for `weft verify`, `disasm` and `run`."""
    if not hasattr(compiled, "runtime_executable"):
        kind = type(compiled).__name__
        raise TypeError(f"compiled: expected an executable, got {kind}; pass jax.jit(f).lower(*arguments).compile()")
    executable = compiled.runtime_executable()
    if executable.client.platform != "weft":
        raise ValueError(f"compiled: it is for {executable.client.platform}; lower it with arguments that are on Weft")
    serialized = executable.client.serialize_executable(executable)
    file = serialized[serialized.index(_MAGIC) + _HEADER_BYTES :]
    flow = ctypes.c_void_p()
    check(lib.weft_flow_from_bytes(file, ctypes.c_size_t(len(file)), ctypes.byref(flow)))
    try:
        check(lib.weft_flow_save(flow, c_path(path)))
    finally:
        lib.weft_flow_destroy(flow)


@contextlib.contextmanager
def waves(path: PathLike, **options: Any) -> Iterator[None]:
    """Writes an .fst or .vcd file of what the core does inside the block. It takes the options of weft.waves."""
    global _recording
    handle = ctypes.c_void_p()
    check(lib.weft_pjrt_device(ctypes.byref(handle)))
    start_waves(handle, path, **options)
    _recording = True
    try:
        yield
    finally:
        _recording = False
        status = lib.weft_device_stop_waves(handle)
    check(status)
