"""The fixtures that find the checkout and the shared models."""

from tests.e2e.conftest import model, root, shared  # noqa: F401
