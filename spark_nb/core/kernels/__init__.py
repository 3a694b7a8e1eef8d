"""The inner loops, compiled by Numba. They allocate nothing: each writes into arrays that its caller passes.

A module loads on first use, so a process that runs no kernel, as for Gaussian columns, never imports Numba.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spark_nb.core.kernels import hash_table as hash_table
    from spark_nb.core.kernels import search as search
    from spark_nb.core.kernels import sparse as sparse
    from spark_nb.core.kernels import spelling as spelling
    from spark_nb.core.kernels import sums as sums
    from spark_nb.core.kernels import tokens as tokens

PADDING = 64  # how many bytes past the end of a text the kernels may read
LANES = 8  # how many doubles they add at once
TERMS_AT_ONCE = 4  # and for how many terms


def __getattr__(name: str) -> ModuleType:
    if name not in ("hash_table", "search", "sparse", "spelling", "sums", "tokens"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
