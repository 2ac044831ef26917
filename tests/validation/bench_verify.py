"""Usage: bench_verify.py WEFT MODEL. Measures `weft verify` on the compiled model, and fails past 30 s or 2 GB."""

import os
import subprocess
import sys
import tempfile

SECONDS, BYTES = 30, 2e9

weft, model = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    program = f"{folder}/model.weft"
    subprocess.run([weft, "compile", model, "-o", program], check=True, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(os.posix_spawn(weft, [weft, "verify", program], os.environ), 0)
seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024
print(f"weft verify {model}: {seconds:.1f} CPU seconds (limit {SECONDS}), {peak / 1e9:.2f} GB (limit {BYTES / 1e9:g})")
sys.exit(status != 0 or seconds > SECONDS or peak > BYTES)
