"""What the pass took and left."""

import dataclasses
import json
from collections.abc import Iterable
from typing import Any

from ._nodes import PRODUCTS, Node

_ATTRIBUTE = "weft.placement"
_RELAX_PRODUCTS = ("matmul", "linear", "einsum", "nn.conv", "nn.attention")
_NAMES_SHOWN = 4


@dataclasses.dataclass
class Placement:
    """Each operator has its variable's `name` and an `op`. One that was left has a `reason` too."""

    subgraphs: list[list[dict[str, str]]] = dataclasses.field(default_factory=list)
    left: list[dict[str, str]] = dataclasses.field(default_factory=list)

    @property
    def products_taken(self) -> int:
        return sum(layer["op"] in PRODUCTS for layers in self.subgraphs for layer in layers)

    @property
    def products_left(self) -> int:
        return sum(layer["op"].startswith(_RELAX_PRODUCTS) for layer in self.left)

    def take(self, nodes: Iterable[Node]) -> None:
        self.subgraphs.append([{"name": node.name, "op": node.op} for node in nodes])

    def leave(self, name: str, op: str, reason: str) -> None:
        self.left.append({"name": name, "op": op, "reason": reason})

    def __str__(self) -> str:
        groups: dict[tuple[str, str], list[str]] = {}
        for layer in self.left:
            groups.setdefault((layer["op"], layer["reason"]), []).append(layer["name"])
        products = f"{self.products_taken} of {self.products_taken + self.products_left} products"
        taken = f"{products} in {len(self.subgraphs)} subgraph(s)" if self.subgraphs else "nothing"
        lines = [f"Weft took {taken}, and left {len(self.left)} operator(s) to TVM, whose work is in no cycle count."]
        for (op, reason), names in groups.items():
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            lines.append(f"  {op} ({', '.join(names[:_NAMES_SHOWN])}{more}): {reason}")
        return "\n".join(lines)

    def attach(self, module: Any) -> Any:
        return module.with_attr(_ATTRIBUTE, json.dumps(dataclasses.asdict(self)))


def placement(module: Any) -> Placement:
    """What `Offload` took of this module, which is its result, and what it left and why. Print it for a summary."""
    if (text := module.get_attr(_ATTRIBUTE)) is None:
        raise ValueError("module: expected the result of weft.tvm.Offload(), got a module that it has not seen")
    return Placement(**json.loads(str(text)))
