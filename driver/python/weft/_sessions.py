"""The frameworks' plug-ins: where they are, what they have run on ext_dev(0), and what they have left."""

from collections.abc import Mapping
from typing import Any

from ._native import PathLike, lib, read_json
from ._paths import PREFIX

Option = PathLike | int | None


def library(name: str) -> str:
    path = PREFIX.resolve() / "lib" / f"libweft_{name}.so"
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run `make venv` in the checkout")
    return str(path)


def texts(options: Mapping[str, Option]) -> dict[str, str]:
    """Options as a plug-in takes them. None is the default."""
    return {
        key: str(int(value) if isinstance(value, bool) else value)
        for key, value in options.items()
        if value is not None
    }


def reports() -> list[dict[str, Any]]:
    """A report, as `weft run --report` writes it, for each part of a live session and each set of its input shapes.

    They sum the runs since the counters of ext_dev(0) were reset.
    """
    return list(read_json(lib.weft_shared_reports_json))


def left_nodes() -> list[dict[str, str]]:
    """The "name", "op" and "reason" of each node that the latest session or delegate left to its framework."""
    nodes = read_json(lib.weft_left_nodes_json)
    return list({tuple(node.values()): node for node in nodes}.values())  # a framework may offer a graph twice
