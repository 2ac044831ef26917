"""Where the native half of the package is."""

import os
from pathlib import Path


def _find_prefix() -> Path:
    package = Path(__file__).resolve().parent
    if (package / "prefix").is_dir():
        return package / "prefix"
    return Path(os.environ.get("WEFT_BUILD") or package.parents[2] / "build")


PREFIX = _find_prefix()
"""The folder that holds bin/, lib/, include/ and share/: a wheel's own, or a checkout's build folder."""
