"""The text generation example, on a small GPT-2 with seeded weights."""

import numpy as np

WIDTH, HEADS, WORDS, BLOCKS = 32, 2, 50, 2


def checkpoint():
    random = np.random.default_rng(1)
    tensors = {"wte.weight": random.normal(size=(WORDS, WIDTH)), "wpe.weight": random.normal(size=(16, WIDTH))}
    layers = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    for block in range(BLOCKS):
        for name, (rows, columns) in layers.items():
            tensors[f"h.{block}.{name}.weight"] = random.normal(0, 0.2, (rows * WIDTH, columns * WIDTH))
            tensors[f"h.{block}.{name}.bias"] = random.normal(0, 0.2, columns * WIDTH)
    for name in ["ln_f", *(f"h.{block}.ln_{i}" for block in range(BLOCKS) for i in (1, 2))]:
        tensors[f"{name}.weight"], tensors[f"{name}.bias"] = random.normal([[1], [0]], 0.1, (2, WIDTH))
    return {name: value.astype(np.float32) for name, value in tensors.items()}


def plain_logits(w, tokens):
    """The whole text at once, with no cache and no quantisation."""

    def norm(x, name):
        x = x - x.mean(-1, keepdims=True)
        return x / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"]

    def dense(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    count = len(tokens)
    x = w["wte.weight"][tokens] + w["wpe.weight"][:count]
    for h in (f"h.{block}" for block in range(BLOCKS)):
        q, k, v = dense(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn").reshape(count, 3, HEADS, -1).transpose(1, 2, 0, 3)
        shares = np.tril(np.exp(q @ k.mT / np.sqrt(WIDTH / HEADS)))
        x = x + dense(
            (shares / shares.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, -1), f"{h}.attn.c_proj"
        )
        u = dense(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        x = x + dense(u / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (u + 0.044715 * u**3))), f"{h}.mlp.c_proj")
    return norm(x, "ln_f") @ w["wte.weight"].T


def test_one_program_serves_every_position_with_its_cache_on_the_device(root, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(root / "driver/python")
    monkeypatch.syspath_prepend(root / "docs/examples/distilgpt2")
    import weft
    from decoder import Decoder, generate

    weights, prompt, device, steps = checkpoint(), [3, 41, 7], weft.ext_dev(0), []
    Decoder(weights, HEADS, 9).save_quantized(tmp_path / "step.onnx")
    model = weft.compile(tmp_path / "step.onnx", device)

    def step(*inputs):
        steps.append(model(*inputs))
        return steps[-1]

    caches = [weft.array(np.zeros(port.shape), "float32", device) for port in model.inputs[2:]]
    added = list(generate(step, caches, prompt, 6))
    logits = np.concatenate([outputs[0].asnumpy() for outputs in steps])
    expected = plain_logits(weights, [*prompt, *added[:-1]])
    assert added == list(logits[len(prompt) - 1 :].argmax(-1))
    assert np.linalg.norm(logits - expected) < 0.05 * np.linalg.norm(expected)
    assert all(cache.ctx == device for outputs in steps for cache in outputs[1:])
    assert device.counters().host_macs == 0
    assert device.counters().host_elements < len(steps) * 9 * WIDTH
