"""What a family is given, and what it gives back."""

from typing import Any, NamedTuple, Protocol

from spark_nb.core.arrays import Floats
from spark_nb.core.spec import Group, Spec


class Context(NamedTuple):
    spec: Spec
    group: Group
    widest_variance: float = 0.0  # over all the Gaussian columns of the model

    @property
    def term_weight(self) -> str:
        return self.spec.term_weight if self.group.kind == "text" else "count"


class Table(Protocol):
    def log_likelihood(self, cells: Any) -> Floats:
        """Rows × classes, up to a term that all classes share. A missing cell adds 0.

        `cells` is `Occurrences` for a family of `Counts`, and columns × rows for one of `Moments`.
        """
