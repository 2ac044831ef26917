"""The `weft` command of a wheel, which is also `python -m weft`."""

import os
import signal
import sys

from ._paths import PREFIX


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PREFIX / "bin" / "weft", ["weft", *sys.argv[1:]])


if __name__ == "__main__":
    main()
