"""What 10,000 calls on ext_dev add to the simulation, in time and in memory. Fails if memory leaks."""

import gc
import os
import sys
import time
from pathlib import Path

import numpy as np
import tvm
import weft.tvm
from tvm import te

CALLS, WARM_UP, SIZE = 10_000, 500, 16
# The smallest block that malloc gives is 32 bytes, so a leak on every call is at least this much.
LEAK_BYTES = 32 * CALLS


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def measure(name, call):
    """Prints one line, and returns whether the calls leaked."""
    for _ in range(WARM_UP):
        call()
    before, resident = weft.counters(), resident_bytes()
    start = time.process_time()
    for _ in range(CALLS):
        call()
    seconds = time.process_time() - start
    after = weft.counters()
    assert after.calls - before.calls == CALLS and after.compilations == before.compilations
    simulated = after.sim_seconds - before.sim_seconds
    host, device = resident_bytes() - resident, after.allocated_bytes - before.allocated_bytes
    print(f"{name:32}{1e3 * simulated / CALLS:14.3f}{1e3 * (seconds - simulated) / CALLS:10.3f}{host:12}{device:14}")
    return host >= LEAK_BYTES or device != 0


def compile_extern():
    a, b = (te.placeholder((SIZE, SIZE), "int8", name=name) for name in "ab")
    out = te.extern(a.shape, [a, b], lambda ins, outs: tvm.tirx.call_packed("weft.dense", *ins, *outs), dtype="int32")
    return tvm.compile(te.create_prim_func([a, b, out]), target=weft.tvm.target("ext_dev"))


def main():
    ctx, device = weft.ext_dev(0).configure("rtl"), tvm.ext_dev(0)
    values = np.ones((SIZE, SIZE), np.int8)
    ours, theirs = weft.array(values, ctx=ctx), tvm.runtime.tensor(values, device)
    packed, extern = tvm.get_global_func("weft.dense"), compile_extern()
    calls = {
        "weft.dense, host arrays": lambda: weft.dense(values, values),
        "weft.dense, device arrays": lambda: weft.dense(ours, ours),
        "packed function, device tensors": lambda: packed(
            theirs, theirs, tvm.runtime.empty(values.shape, "int32", device)
        ),
        "te.extern, device tensors": lambda: extern(theirs, theirs, tvm.runtime.empty(values.shape, "int32", device)),
    }
    print(f"{CALLS} calls of a {SIZE} x {SIZE} x {SIZE} product: CPU ms a call, and growth in bytes")
    print(f"{'':32}{'simulation':>14}{'added':>10}{'host':>12}{'device':>14}")
    leaking = [name for name, call in calls.items() if measure(name, call)]
    sys.exit(f"memory leaks: {'; '.join(leaking)}" if leaking else 0)


if __name__ == "__main__":
    main()
