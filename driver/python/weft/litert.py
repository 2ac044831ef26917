"""Weft as an external delegate of LiteRT."""

from typing import Any

from ._sessions import Option, library, texts

__all__ = ["delegate", "library_path"]


def library_path() -> str:
    """The delegate's library, for the load_delegate of LiteRT or TensorFlow."""
    return library("litert")


def delegate(**options: Option) -> Any:
    """A delegate with these options, for an Interpreter's experimental_delegates."""
    from ai_edge_litert.interpreter import load_delegate

    return load_delegate(library_path(), texts(options))
