"""Weft as an execution provider of ONNX Runtime."""

import threading
from typing import Any

from ._native import PathLike
from ._sessions import Option, library, texts

__all__ = ["PROVIDER", "add_provider", "library_path", "session"]

PROVIDER = "WeftExecutionProvider"

_registering = threading.Lock()


def library_path() -> str:
    """The plug-in, for onnxruntime.register_execution_provider_library."""
    return library("ort")


def add_provider(session_options: Any, **options: Option) -> None:
    """Registers the plug-in if need be, and adds it to an onnxruntime.SessionOptions with these provider options."""
    import onnxruntime

    def devices() -> list[Any]:
        return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER][:1]

    with _registering:
        if not devices():
            onnxruntime.register_execution_provider_library(PROVIDER, library_path())
    session_options.add_provider_for_devices(devices(), texts(options))


def session(model: PathLike | bytes, **options: Option) -> Any:
    """An onnxruntime.InferenceSession that runs on Weft, and on the CPU only the nodes that Weft leaves."""
    import onnxruntime

    session_options = onnxruntime.SessionOptions()
    add_provider(session_options, **options)
    return onnxruntime.InferenceSession(model, session_options, enable_fallback=False)
