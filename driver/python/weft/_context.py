"""Names for the host and the simulated devices, and the table of those that are open."""

import atexit
import contextvars
import ctypes
import dataclasses
import functools
import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol

from ._device import Counters, Device
from ._native import PathLike, c_path, check, integer, lib
from ._structs import PARAMETERS, weft_compile_options, weft_config, weft_device_options

# DLPack's device types.
_KINDS = {"cpu": 1, "ext_dev": 12, "vpi": 9}
_OTHER_KINDS = {"cuda": 2, "gpu": 2, "opencl": 4, "vulkan": 7, "metal": 8, "rocm": 10, "webgpu": 15, "hexagon": 16}
OTHER_KINDS = tuple(_OTHER_KINDS)

_devices: dict["Context", Device] = {}
_opening = threading.RLock()
_entered: contextvars.ContextVar[tuple["Context", ...]] = contextvars.ContextVar("weft_contexts", default=())


@dataclasses.dataclass(frozen=True, repr=False)
class Context:
    """Where an array is, or where work runs. Equal contexts name one device, which opens when it is first used.

    Inside `with ctx:` this thread's calls on host arrays run on `ctx`. Otherwise they run on `ext_dev(0)`.
    """

    kind: str
    index: int = 0

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise ValueError(
                f"Weft has no {self.kind!r} device. It has cpu (the host), ext_dev (the core in Verilator) and vpi "
                "(the core in Icarus): use weft.cpu(), weft.ext_dev(n) or weft.vpi(n)"
            )
        object.__setattr__(self, "index", integer("index", self.index))
        if self.kind == "cpu" and self.index != 0:
            raise ValueError(f"index: the host is cpu(0), got cpu({self.index})")

    def __repr__(self) -> str:
        return f"{self.kind}({self.index})"

    def __enter__(self) -> "Context":
        self.check_simulated()
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    def dlpack_device_type(self) -> int:
        return _KINDS[self.kind]

    def check_simulated(self) -> None:
        if self.kind == "cpu":
            raise ValueError("ctx: expected a simulated device, got cpu(0); use weft.ext_dev(n) or weft.vpi(n)")

    def configure(
        self,
        backend: Literal["rtl", "cycle", "func", "vpi"] | None = None,
        *,
        config: Mapping[str, int] | None = None,
        core: PathLike | Iterable[PathLike] | None = None,
        netlist: PathLike | Iterable[PathLike] | None = None,
        memory_bytes: int = 0,
        latency: int = 0,
        stall_seed: int = 0,
        power_on_seed: int = 0,
        lockstep: bool = False,
        tuning_file: PathLike | None = None,
        denylist_file: PathLike | None = None,
    ) -> "Context":
        """Opens the device afresh with these options, and returns the context. No array may be in its memory."""
        self.check_simulated()
        name, latency = self._backend_name(backend), integer("latency", latency)
        options = weft_device_options(
            backend=name.encode(),
            config=None if config is None else ctypes.pointer(_config(config)),
            core=None if core is None else _joined(core),
            netlist=None if netlist is None else _joined(netlist),
            memory_bytes=integer("memory_bytes", memory_bytes, 64),
            memory_latency=0 if name == "func" else latency,  # there it is only for the compiler
            stall_seed=integer("stall_seed", stall_seed, 64),
            power_on_seed=integer("power_on_seed", power_on_seed, 64),
            lockstep=lockstep,
        )
        compiling = weft_compile_options(
            tuning_file=None if tuning_file is None else c_path(tuning_file),
            denylist_file=None if denylist_file is None else c_path(denylist_file),
            memory_latency=latency,
        )
        with _opening:
            self.close()
            _devices[self] = Device(options, compiling, shared=self == DEFAULT)
        return self

    def _backend_name(self, backend: str | None) -> str:
        if self.kind == "ext_dev":
            return backend or os.environ.get("WEFT_BACKEND") or "rtl"
        if backend not in (None, "vpi"):
            raise ValueError(f"backend: {self} always runs in Icarus, got {backend!r}; configure an ext_dev instead")
        return "vpi"

    def close(self) -> None:
        """Ends the simulator, if it runs. No array may be in its memory. The next use opens it with the defaults."""
        with _opening:
            if (device := _devices.get(self)) is not None:
                try:
                    device.close()
                finally:
                    if not device.handle:
                        del _devices[self]
            elif self == DEFAULT:  # a plug-in may have opened it
                check(lib.weft_shared_close())

    @property
    def backend(self) -> str:
        return open_device(self).backend

    @property
    def config(self) -> dict[str, int]:
        """The core's parameters, as its registers report them."""
        config = lib.weft_device_config(open_device(self).handle).contents
        return {name: getattr(config, name) for name in PARAMETERS}

    def counters(self) -> Counters:
        """Totals since the device was opened or its counters were reset."""
        return open_device(self).counters()

    def reset_counters(self) -> None:
        open_device(self).reset_counters()


class SupportsDevice(Protocol):
    """A Context, or one of TVM's devices."""

    @property
    def index(self) -> int: ...
    def dlpack_device_type(self) -> int: ...


ContextLike = SupportsDevice | str


def _config(changes: Mapping[str, int]) -> weft_config:
    config: weft_config = lib.weft_config_built()
    for name, value in changes.items():
        if name not in PARAMETERS:
            raise ValueError(f"config: expected parameters among {', '.join(PARAMETERS)}, got {name!r}")
        number = ctypes.c_int64(integer(f"config[{name!r}]", value))
        check(lib.weft_config_set(ctypes.byref(config), PARAMETERS.index(name), number))
    return config


def _joined(paths: PathLike | Iterable[PathLike]) -> bytes:
    return c_path(paths) if isinstance(paths, str | os.PathLike) else b":".join(map(c_path, paths))


def open_device(ctx: Context) -> Device:
    if (device := _devices.get(ctx)) is not None:
        return device
    with _opening:
        if ctx == DEFAULT and ctx not in _devices:
            _devices[ctx] = Device(None, weft_compile_options(), shared=True)
        return _devices.get(ctx) or _devices[ctx.configure()]


@functools.lru_cache
def from_dlpack_device(device_type: int, index: int) -> Context:
    kinds = {number: kind for kind, number in (_OTHER_KINDS | _KINDS).items()}
    return Context(kinds.get(device_type, f"DLPack type {device_type}"), index)


def context(kind: Any, index: int = 0) -> Context:
    """The context with a kind such as "ext_dev" or a name such as "vpi:1", or that of one of TVM's devices."""
    if isinstance(kind, Context):
        return kind
    if isinstance(kind, str):
        name, _, number = kind.partition(":")
        return Context(name, int(number)) if number.isdecimal() else Context(kind, index)
    if hasattr(kind, "dlpack_device_type"):
        return from_dlpack_device(kind.dlpack_device_type(), kind.index)
    raise TypeError(f"ctx: expected weft.cpu(), weft.ext_dev(n) or weft.vpi(n), got {kind!r}")


def simulated(ctx: ContextLike | None) -> Context:
    """`ctx`, or else the device that runs this thread's calls on host arrays."""
    chosen = (_entered.get() or (DEFAULT,))[-1] if ctx is None else context(ctx)
    chosen.check_simulated()
    return chosen


def cpu(index: int = 0) -> Context:
    """The host."""
    return Context("cpu", index)


def ext_dev(index: int = 0) -> Context:
    """A Verilated core. `configure` or $WEFT_BACKEND puts the `cycle` or `func` model in its place."""
    return Context("ext_dev", index)


def vpi(index: int = 0) -> Context:
    """A core in Icarus Verilog."""
    return Context("vpi", index)


def counters(ctx: ContextLike | None = None) -> Counters:
    """The totals of `ctx`, or of the device that runs calls on host arrays."""
    return simulated(ctx).counters()


HOST, DEFAULT = cpu(), ext_dev()


@atexit.register
def _finish_waves() -> None:
    """Completes the files that $WEFT_WAVES asked for. Devices stay open, since arrays may outlive this."""
    for device in list(_devices.values()):
        if device.lock.acquire(blocking=False):
            if lib.weft_device_stop_waves(device.handle) != 0:
                warnings.warn(lib.weft_last_error().decode(errors="replace"), stacklevel=1)
            device.lock.release()
