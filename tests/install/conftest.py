"""The fixtures that find the checkout and the models."""

from tests.e2e.conftest import build, model, root  # noqa: F401
