"""The fixtures that find the checkout and the models."""

from tests.e2e.conftest import model, root  # noqa: F401
