"""The Relax pass."""

import logging
import warnings
from typing import Any

import tvm
from tvm import relax

from ._partition import Partition
from ._placement import Placement

_log = logging.getLogger("weft.tvm")


@relax.expr_functor.mutator
class _Rewriter(relax.PyExprMutator):  # type: ignore[misc]
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.module, self.placement = module, Placement()

    def visit_seq_expr_(self, sequence: Any) -> Any:
        sequence = self.visit_expr_post_order(sequence)  # branches and local functions come first
        blocks = list(sequence.blocks)
        for index, block in enumerate(blocks):
            read_later = relax.analysis.free_vars(relax.SeqExpr(blocks[index + 1 :], sequence.body))
            blocks[index] = Partition(block, read_later, self.module).rewrite(self.placement)
        return relax.SeqExpr(blocks, sequence.body)


def _offload(module: Any, _context: Any) -> Any:
    rewriter = _Rewriter(module)
    for name, function in module.functions_items():
        if isinstance(function, relax.Function):
            rewriter.builder_.update_func(name, rewriter.visit_expr(function))
    placement = rewriter.placement
    if placement.subgraphs:
        _log.log(logging.WARNING if placement.products_left else logging.INFO, "%s", placement)
    else:
        warnings.warn(f"{placement}\nThe core needs a model that is quantised to 8 bits.", stacklevel=1)
    return placement.attach(rewriter.builder_.get())


def Offload() -> Any:
    """The pass. Run it before LegalizeOps and FoldConstant, which turn operators into loops and weights into floats."""
    return tvm.transform.module_pass(_offload, opt_level=0, name="WeftOffload")
