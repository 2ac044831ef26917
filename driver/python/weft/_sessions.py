"""What the frameworks' plug-ins have run on ext_dev(0), and what they have left to the frameworks."""

from typing import Any

from ._native import lib, read_json


def reports() -> list[dict[str, Any]]:
    """A report, as `weft run --report` writes it, for each part of a live session and each set of its input shapes.

    They sum the runs since the counters of ext_dev(0) were reset.
    """
    return list(read_json(lib.weft_shared_reports_json))


def left_nodes() -> list[dict[str, str]]:
    """The "name", "op" and "reason" of each node that the latest session or delegate left to its framework."""
    nodes = read_json(lib.weft_left_nodes_json)
    return list({tuple(node.values()): node for node in nodes}.values())  # a framework may offer a graph twice
