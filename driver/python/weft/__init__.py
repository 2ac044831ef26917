"""Weft's simulated int8 accelerator as a NumPy-friendly device."""

from ._native import Error

__all__ = ["Error"]
