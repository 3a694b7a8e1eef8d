"""SciPy's sparse matrices. Their import takes a tenth of a second, and most scoring needs none, so it waits."""

from collections.abc import Sequence
from typing import Any, TypeAlias

CsrMatrix: TypeAlias = Any


def csr_matrix(*args: Any, **kwargs: Any) -> CsrMatrix:
    from scipy import sparse

    return sparse.csr_matrix(*args, **kwargs)


def vstack(matrices: Sequence[CsrMatrix]) -> CsrMatrix:
    from scipy import sparse

    return sparse.vstack(matrices, format="csr")
