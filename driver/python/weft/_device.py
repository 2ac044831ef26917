"""An open device: its memory, its operator cache and its counters. Users reach one through a Context."""

import concurrent.futures
import contextlib
import dataclasses
import gc
import threading
import warnings
import weakref
from collections.abc import Callable
from ctypes import byref, c_bool, c_size_t, c_uint32, c_void_p, sizeof
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import BAD_INPUT, INTERRUPTED, Error, check, lib
from ._structs import weft_compile_options, weft_device_options, weft_report

_COSTS = ("macs", "host_macs", "host_elements", "bytes_loaded", "bytes_stored")


@dataclasses.dataclass(frozen=True)
class Counters:
    """What the successful calls on a device have cost. `cycles` is None if any ran on a back end without timing."""

    calls: int = 0
    cycles: int | None = 0
    macs: int = 0
    host_macs: int = 0
    host_elements: int = 0
    bytes_loaded: int = 0
    bytes_stored: int = 0
    sim_seconds: float = 0.0
    compilations: int = 0
    allocated_bytes: int = 0


class ForeignMemory:
    """Shows NumPy memory that it does not own. An array made of this keeps `owner` alive."""

    def __init__(self, interface: dict[str, Any], owner: object = None) -> None:
        self.__array_interface__ = {"version": 3, **interface}
        self.owner = owner


def _unload(models: dict[int, c_void_p], key: int) -> None:
    lib.weft_model_unload(models.pop(key, None))


def _call(call: Callable[[], int], stops: list[bool]) -> None:
    """Tries again unless this call was asked to stop: a request that came as the previous one ended may be pending."""
    status = INTERRUPTED
    while status == INTERRUPTED and not stops:
        status = call()
    check(status)


class Device:
    def __init__(self, options: weft_device_options | None, compiling: weft_compile_options, shared: bool) -> None:
        """The `shared` one is libweft's, which plug-ins use too. With no `options`, it is taken as it is."""
        self.handle, self.shared = c_void_p(), shared
        if options is None:
            check(lib.weft_shared_device(byref(self.handle)))
        elif shared:
            check(lib.weft_shared_open(byref(options), byref(compiling), byref(self.handle)))
        else:
            check(lib.weft_device_open(byref(options), byref(self.handle)))
        self.backend: str = lib.weft_device_backend(self.handle).decode()
        self.compiling = compiling
        self.lock = threading.RLock()
        self._ops = c_void_p()
        self._models: dict[int, c_void_p] = {}
        self._compilations = 0
        self._mapping = self._find_mapping()

    def close(self) -> None:
        """Refuses while an array is in the device's memory, since that array points into it."""
        with self.lock:
            self._drop_programs()
            if self.shared:
                lib.weft_shared_vacate()
            if self.allocated_bytes():
                gc.collect()
            if held := self.allocated_bytes():
                raise Error(f"arrays still hold {held} bytes of the device's memory; delete them, or use another index")
            status = lib.weft_device_stop_waves(self.handle)
            if self.shared:
                check(lib.weft_shared_close())
            else:
                lib.weft_device_close(self.handle)
            self.handle = c_void_p()
            if status == BAD_INPUT:  # $WEFT_WAVES recorded nothing, which must not stop `configure`
                warnings.warn(lib.weft_last_error().decode(errors="replace"), stacklevel=1)
            else:
                check(status)

    def _drop_programs(self) -> None:
        self._compilations += self._ops_compilations()
        lib.weft_ops_destroy(self._ops)
        self._ops = c_void_p()
        for key in list(self._models):
            _unload(self._models, key)

    def _check_open(self) -> None:
        if not self.handle:
            raise Error("another thread closed the device")

    # ---- Memory

    def _find_mapping(self) -> int:
        """The host address at which the device's address 0 shows."""
        address, pointer = c_uint32(), c_void_p()
        check(lib.weft_device_allocate(self.handle, c_size_t(1), byref(address)))
        check(lib.weft_device_map(self.handle, address, c_size_t(1), byref(pointer)))
        check(lib.weft_device_free(self.handle, address))
        return (pointer.value or 0) - address.value

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> NDArray[Any]:
        """A view of `size` new bytes of the device's memory, which last as long as it and its own views do."""
        address = c_uint32()
        with self.lock:
            self._check_open()
            # An empty array counts too, so that the device cannot close under it.
            check(lib.weft_device_allocate(self.handle, c_size_t(max(size, 1)), byref(address)))
        memory = ForeignMemory({"shape": shape, "typestr": dtype.str, "data": (self._mapping + address.value, False)})
        weakref.finalize(memory, lib.weft_device_free, self.handle, address).atexit = False
        return np.asarray(memory)

    def address_of(self, pointer: int) -> int | None:
        """The device's address of a host pointer, if it points into the device's memory."""
        address = pointer - self._mapping
        return address if 0 < address < 1 << 32 else None

    def allocated_bytes(self) -> int:
        return int(lib.weft_device_allocated_bytes(self.handle))

    # ---- Running. The caller holds `lock`.

    def ops(self) -> c_void_p:
        self._check_open()
        if not self._ops:
            check(lib.weft_ops_create(self.handle, byref(self.compiling), byref(self._ops)))
        return self._ops

    def model(self, program: c_void_p, owner: object) -> c_void_p:
        """The program in this device's memory, where it stays until `owner` goes."""
        self._check_open()
        key = id(owner)
        if key not in self._models:
            loaded = c_void_p()
            check(lib.weft_model_load(self.handle, program, byref(loaded)))
            self._models[key] = loaded
            weakref.finalize(owner, _unload, self._models, key).atexit = False
        return self._models[key]

    def simulate(self, call: Callable[[], int], brief: bool = False) -> None:
        """Makes a call of libweft that may take hours, so that Ctrl-C stops it. A `brief` one is left to end."""
        main = threading.main_thread()
        if brief or threading.current_thread() is not main or not main.is_alive():
            _call(call, [])
        else:
            self._call_aside(call)

    def _call_aside(self, call: Callable[[], int]) -> None:
        """Python handles signals only on its main thread, and only while that is outside C."""
        stops: list[bool] = []
        outcome: concurrent.futures.Future[None] = concurrent.futures.Future()

        def work() -> None:
            try:
                _call(call, stops)
                outcome.set_result(None)
            except BaseException as failure:
                outcome.set_exception(failure)

        worker = threading.Thread(target=work, name="weft")
        try:
            worker.start()
            outcome.result()
        finally:
            stops.append(True)
            # The call uses the caller's arrays, so it must end before an exception goes on.
            while worker.ident is not None and not outcome.done():
                lib.weft_device_interrupt(self.handle)
                with contextlib.suppress(KeyboardInterrupt):
                    outcome.exception()

    # ---- Counters

    def _totals(self, reset: bool) -> weft_report:
        self._check_open()
        totals = weft_report()
        lib.weft_device_totals(self.handle, byref(totals), c_size_t(sizeof(totals)), c_bool(reset))
        return totals

    def counters(self) -> Counters:
        with self.lock:
            totals = self._totals(reset=False)
            timed = totals.cost.cycles >= 0 if totals.samples else self.backend != "func"
            return Counters(
                calls=totals.samples,
                cycles=totals.cost.cycles if timed else None,
                sim_seconds=totals.sim_seconds,
                compilations=self._compilations + self._ops_compilations(),
                allocated_bytes=self.allocated_bytes(),
                **{name: getattr(totals.cost, name) for name in _COSTS},
            )

    def reset_counters(self) -> None:
        with self.lock:
            self._totals(reset=True)
            self._compilations = -self._ops_compilations()
            if self.shared:
                lib.weft_shared_clear_reports()

    def _ops_compilations(self) -> int:
        return int(lib.weft_ops_compilations(self._ops)) if self._ops else 0
