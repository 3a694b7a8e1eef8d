"""Arrow's compute functions, imported on first use. That takes a new worker 0.05 s, and numbers need none of them."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module("pyarrow.compute"), name)
