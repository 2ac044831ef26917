"""Continues a text with distilgpt2, one token a run. It compiles once, and the cache stays on the device."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import weft
from decoder import Decoder, generate
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to test a chip is")
    parser.add_argument("--tokens", type=int, default=20, help="how many to add (default: %(default)s)")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2 model on Hugging Face")
    arguments = parser.parse_args()
    config = json.loads(Path(hf_hub_download(arguments.model, "config.json")).read_bytes())
    tokenizer = Tokenizer.from_file(hf_hub_download(arguments.model, "tokenizer.json"))
    prompt = tokenizer.encode(arguments.prompt).ids
    if not prompt or not 0 < arguments.tokens <= config["n_positions"] - len(prompt):
        parser.error(
            f"the prompt and --tokens must each be at least one token, and together at most {config['n_positions']}"
        )

    device = weft.ext_dev(0)
    checkpoint = load_file(hf_hub_download(arguments.model, "model.safetensors"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "step.onnx"
        Decoder(checkpoint, config["n_head"], len(prompt) + arguments.tokens).save_quantized(path)
        model = weft.compile(path, device)
    caches = [weft.array(np.zeros(port.shape), "float32", device) for port in model.inputs[2:]]
    print(tokenizer.decode([*prompt, *generate(model, caches, prompt, arguments.tokens)]))
    used = device.counters()
    for name, total in ("cycles", used.cycles), ("MACs", used.macs), ("host elements", used.host_elements):
        if total is not None:
            print(f"{total // used.calls:,} {name} a token")


if __name__ == "__main__":
    main()
