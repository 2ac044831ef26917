"""From an nn.Module to the Verilog, against PyTorch's own runs of the float and the quantised module."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
import weft
import weft.ort
import weft.torch
from torch import nn

from tests.e2e.onnx_oracle import run_oracle

DOCS = Path(__file__).parents[2] / "docs"

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def repeatable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    weft.ext_dev(0).configure("rtl")


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(16, 16, 3, padding=1),
            nn.BatchNorm2d(16),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 16, 3, padding=1, groups=16),
        )

    def forward(self, x):
        y = self.body(x)
        y += x
        return y.relu()


def check(module, shape, macs):
    """Every product runs on the array, and the results are ONNX Runtime's, and within 1% of PyTorch's."""
    samples = [torch.randn(shape) for _ in range(8)]
    quantized = weft.torch.quantize(module.eval(), samples)
    exported = weft.torch.to_onnx(quantized, samples[0])
    model = weft.compile(exported)
    got = model(samples[0]).asnumpy()
    with torch.no_grad():
        real, rounded = module(samples[0]).numpy(), quantized(samples[0]).numpy()
    assert max(np.linalg.norm(got - rounded), np.linalg.norm(got - real)) < 0.01 * np.linalg.norm(real)
    feeds = {model.inputs[0].name: samples[0].numpy()}
    Path("model.onnx").write_bytes(exported)
    np.testing.assert_allclose(got, *run_oracle("model.onnx", feeds, signed=True).values(), atol=1e-5)
    report = model.report()
    assert (report["backend"], report["macs"], report["host_macs"]) == ("rtl", macs, 0)
    session = weft.ort.session(exported, backend="func")
    np.testing.assert_array_equal(session.run(None, feeds)[0], got)
    return report, sum("quantize_per_tensor" in str(node.target).split(".") for node in quantized.graph.nodes)


def test_a_cnn():
    stem = nn.Conv2d(3, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU6(), nn.MaxPool2d(2)
    head = nn.Conv2d(16, 32, 1), nn.SiLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(32, 10)
    module = nn.Sequential(*stem, Residual(), *head)
    module(3 * torch.randn(8, 3, 16, 16) + 1)  # gives the batch norms statistics to fold
    weights = {name: value.clone() for name, value in module.state_dict().items()}
    report, _ = check(module, (1, 3, 16, 16), 256 * 16 * 27 + 64 * 16 * (144 + 9 + 32) + 320)
    assert "BatchNormalization" not in [layer["op"] for layer in report["layers"]]
    assert report["host_elements"] <= 32
    assert all(torch.equal(value, weights[name]) for name, value in module.state_dict().items())


def test_an_encoder_layer():
    module = nn.TransformerEncoderLayer(64, 4, 128, activation="gelu", batch_first=True)
    report, quantizers = check(module, (1, 16, 64), 16 * 64 * (4 * 64 + 2 * 128 + 2 * 16))
    assert report["host_elements"] == 0
    assert quantizers == 4 + 2 * 2  # the dense layers' inputs, and both operands of attention's products


class Attention(nn.Module):
    def forward(self, query, key, allowed):
        attend = nn.functional.scaled_dot_product_attention
        forms = {"is_causal": True}, {"attn_mask": allowed, "scale": 0.3}, {"attn_mask": allowed.float().log()}
        return torch.stack([attend(query, key, key, enable_gqa=True, **form) for form in forms])


def test_attention_is_written_out_as_pytorch_defines_it():
    sample = torch.randn(1, 4, 5, 8), torch.randn(1, 2, 6, 8), torch.rand(5, 6) > 0.5
    sample[2][1] = False
    exported = weft.torch.export(Attention().eval(), sample)
    assert "scaled_dot_product" not in exported.code
    torch.testing.assert_close(exported(*sample), Attention()(*sample))


def test_what_would_quantise_wrongly_is_refused():
    with pytest.raises(ValueError, match=r"call module\.eval\(\)"):
        weft.torch.quantize(nn.Linear(2, 2), [torch.ones(1, 2)])
    with pytest.raises(ValueError, match="got none"):
        weft.torch.compile(nn.Linear(2, 2).eval(), [])


def test_the_example(capsys):
    runpy.run_path(str(DOCS / "examples/pytorch_module.py"))
    real, got, counters = capsys.readouterr().out.splitlines()
    np.testing.assert_allclose(*(np.float32(re.findall(r"-?\d\S*\d", line)) for line in (got, real)), atol=0.02)
    assert re.search(r"calls=1, cycles=[1-9]", counters)


def test_the_guide(tmp_path):
    (tmp_path / "build").mkdir()
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", (DOCS / "guides/pytorch.md").read_text(), re.S | re.M)), {})
    assert weft.counters().cycles > 0 and (tmp_path / "build/encoder.onnx").exists()
