"""From a PyTorch module to Weft: torch.export, torchao's PT2E quantisation, and then ONNX."""

import copy
import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torchao.quantization import pt2e
from torchao.quantization.pt2e import quantizer
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from . import _model
from ._context import ContextLike

__all__ = ["Quantizer", "compile", "export", "quantize", "to_onnx"]

Sample = Any  # a tensor, or a sequence with one for each of the module's arguments

_aten = torch.ops.aten
_CONVOLUTIONS = {_aten.conv1d, _aten.conv2d, _aten.conv3d}
_TRANSPOSED = {_aten.conv_transpose1d, _aten.conv_transpose2d}
_MATRIX_PRODUCTS = {_aten.matmul, _aten.mm, _aten.bmm}
_CLAMPS = {_aten.relu, _aten.relu6, _aten.hardtanh}
_KEEP_SCALE = {_aten.max_pool1d, _aten.max_pool2d, _aten.max_pool3d}
_ON_BYTES = {_aten.add, _aten.mul, _aten.cat, _aten.avg_pool2d, _aten.adaptive_avg_pool2d, _aten.mean}
_ON_BYTES |= {_aten.sigmoid, _aten.tanh, _aten.silu, _aten.hardswish, _aten.hardsigmoid, _aten.leaky_relu}

_KEY = "quantization_annotation"
_ACTIVATION = quantizer.QuantizationSpec(torch.int8, pt2e.MinMaxObserver, -128, 127, torch.per_tensor_affine)
_MATRIX = quantizer.QuantizationSpec(torch.int8, pt2e.MinMaxObserver, -127, 127, torch.per_tensor_symmetric)


def _by_channel(axis: int) -> Any:
    observer = pt2e.PerChannelMinMaxObserver
    return quantizer.QuantizationSpec(torch.int8, observer, -127, 127, torch.per_channel_symmetric, axis)


def _operator(node: Any) -> Any:
    return getattr(node.target, "overloadpacket", None)


def _annotation(node: Any) -> Any:
    return node.meta.setdefault(_KEY, quantizer.QuantizationAnnotation(_annotated=True))


def _is_quantized(node: Any) -> bool:
    return _KEY in node.meta and node.meta[_KEY].output_qspec is not None


def _quantize_result(node: Any) -> None:
    """After a ReLU, if one follows, so that no step is spent on what that cuts off."""
    readers = list(node.users)
    last = readers[0] if len(readers) == 1 and _operator(readers[0]) in _CLAMPS else node
    _annotation(last).output_qspec = _ACTIVATION


def _quantize_operands(node: Any, weights: Any) -> None:
    if node.meta["val"].dtype == torch.float32:
        left, right = node.args[:2]
        _annotation(node).input_qspec_map = {
            left: _ACTIVATION,
            right: weights if right.op == "get_attr" else _ACTIVATION,
        }


class Quantizer(quantizer.Quantizer):  # type: ignore[misc]
    """Tells torchao which tensors to make int8: the operands of every product, and images from layer to layer.

    What follows a matrix product stays in float32, since a transformer loses its accuracy otherwise.
    """

    def annotate(self, model: Any) -> Any:
        for node in model.graph.nodes:
            operator, operands = _operator(node), node.all_input_nodes
            if operator in _CONVOLUTIONS | _TRANSPOSED:
                _quantize_operands(node, _by_channel(0) if operator in _CONVOLUTIONS else _MATRIX)
                _quantize_result(node)
            elif operator == _aten.linear or operator in _MATRIX_PRODUCTS:
                _quantize_operands(node, _by_channel(0) if operator == _aten.linear else _MATRIX)
            elif operator in _KEEP_SCALE and _is_quantized(operands[0]):
                _annotation(node).output_qspec = quantizer.SharedQuantizationSpec(operands[0])
            elif operator in _ON_BYTES and all(map(_is_quantized, operands)):
                _quantize_result(node)
        return model

    def validate(self, model: Any) -> None:
        pass


def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """PyTorch's own way to write it out scales both operands, and always guards against rows that are wholly masked."""
    if enable_gqa:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.transpose(-2, -1) * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        scores = scores + torch.full(scores.shape[-2:], -math.inf).triu(1)
    if attn_mask is None:
        return scores.softmax(-1) @ value
    scores = scores + (torch.where(attn_mask, 0.0, -math.inf) if attn_mask.dtype == torch.bool else attn_mask)
    return torch.where(scores.amax(-1, keepdim=True) == -math.inf, 0.0, scores.softmax(-1)) @ value


def _select(x: Any, axis: int, index: int) -> Any:
    """As a slice, since ONNX would make it a gather."""
    return x.narrow(axis, index, 1).squeeze(axis)


def _arguments(sample: Sample) -> tuple[Any, ...]:
    return tuple(sample) if isinstance(sample, Sequence) else (sample,)


def export(module: Any, sample: Sample) -> Any:
    """The module's graph, with attention written out so that its two products can be quantised."""
    if any(part.training for part in module.modules()):
        raise ValueError("module: it is in training mode; call module.eval() first")
    table = {_aten.scaled_dot_product_attention.default: _attention, _aten.select.int: _select}
    return torch.export.export(module, _arguments(sample)).run_decompositions(table).module()


def quantize(module: Any, samples: Iterable[Sample]) -> Any:
    """A module that PyTorch can run too, calibrated on `samples`. They all have the shapes that it will be given."""
    prepared = None
    for sample in samples:
        if prepared is None:
            prepared = prepare_pt2e(export(copy.deepcopy(module), sample), Quantizer())
        with torch.no_grad():
            prepared(*_arguments(sample))
    if prepared is None:
        raise ValueError("samples: expected some typical inputs to calibrate with, got none")
    return convert_pt2e(prepared)


def to_onnx(quantized: Any, sample: Sample) -> bytes:
    """An ONNX file's bytes, for weft.compile, the `weft` command or ONNX Runtime."""
    program = torch.export.export(quantized, _arguments(sample))
    return bytes(torch.onnx.export(program, opset_version=21, verbose=False).model_proto.SerializeToString())


def compile(module: Any, samples: Iterable[Sample], ctx: ContextLike | None = None) -> _model.Model:
    """Quantises the module, and compiles it for the shapes of the samples."""
    samples = list(samples)
    return _model.compile(to_onnx(quantize(module, samples), samples[0]), ctx)
