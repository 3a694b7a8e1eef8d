"""All that the rest of the package needs to know about a kind of column, and the registry of kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Flags, Floats, Ints
from spark_nb.core.families.base import Context, Table
from spark_nb.core.settings import Setting
from spark_nb.core.spec import KINDS, FeatureGroup, Spec, declare
from spark_nb.core.stats import Statistic, Tally

Columns = Sequence[pa.Array]  # those of one group, in its order
Draw = Callable[[Ints, "np.random.Generator"], Columns]  # gives a row for each of the classes


class Labels(NamedTuple):
    """The labels of a batch of training rows."""

    codes: Ints  # each row's index in `classes`
    weights: Floats | None
    classes: Sequence[str]  # those that the partition has met so far

    def add_weights(self, totals: Floats, rows: Flags | None = None) -> Floats:
        """`totals` by class, plus the weight of these rows, or of all. There may be more classes by now."""
        weights = self.weights if rows is None or rows.all() else rows * (1.0 if self.weights is None else self.weights)
        more = len(self.classes) - len(totals)
        return np.append(totals, np.zeros(more)) + np.bincount(self.codes, weights, len(self.classes))


class Accumulator(Protocol):
    """Builds a group's statistic within one partition."""

    @property
    def nbytes(self) -> int:
        """About the memory that it holds and that can grow."""

    def add(self, columns: Columns, labels: Labels, tally: Tally) -> None: ...

    def result(self, classes: Sequence[str]) -> Statistic: ...


class Encoder(ABC):
    """Reads a group's columns at scoring time, into the cells that its table takes. It is broadcast."""

    size = 0  # how many terms or categories the table lists
    derived_bytes = 0  # what its table takes beyond the statistic's `table_bytes`
    width = 0  # how many slots or columns there are, where that is fixed

    def __init__(self, context: Context) -> None:
        self.context, self.group = context._replace(remainder=None), context.group

    @abstractmethod
    def encode(self, columns: Columns, tally: Tally) -> Iterator[Any]:
        """The cells of consecutive chunks of rows."""

    def encode_row(self, values: Sequence[Any]) -> Any | None:
        """The cells of one row of Python values, without Arrow's fixed costs. None leaves the row to `encode`."""
        return None

    @abstractmethod
    def known_feature_count(self, cells: Any) -> Floats | Ints:
        """For each row, how many of its terms and cells the model knows."""

    def distinct(self, cells: Any) -> Any:
        """The same cells with each feature at most once in a row, as an explanation lists them."""
        return cells

    def explained_chunks(self, cells: Any) -> Iterator[tuple[Any, int]]:
        """The cells as `Table.contributions` takes them, in chunks, each with its number of rows."""
        yield self.distinct(cells), len(self.known_feature_count(cells))

    @abstractmethod
    def feature_names(self, features: Ints) -> tuple[pa.Array, pa.Array]:
        """The column and the name of each feature of `Table.contributions`, as large strings."""

    def feature_names_in(self, cells: Any, features: Ints) -> tuple[pa.Array, pa.Array]:
        """As `feature_names`, for a kind whose features can be known only to one chunk's cells."""
        return self.feature_names(features)

    def is_new(self, name: str) -> bool:
        """Whether a name from `feature_names_in` is one that the model itself does not hold."""
        return False


class ColumnKind(ABC):
    name: str  # that of its setting, and so of its flag
    setting: Setting
    takes: str  # the types that it accepts, in words
    numeric = False  # whether a text file's cells are to be read as numbers
    open_vocabulary = False  # whether its statistic is `Counts` of terms that new rows keep bringing
    large_cells = False  # whether one cell can take megabytes
    pairs = False  # whether its groups are pairs of columns that other groups can have too
    prunable = False  # whether minDF, vocabSize and termWeight apply

    @abstractmethod
    def accepts(self, dtype: pa.DataType) -> bool: ...

    @abstractmethod
    def groups(self, spec: Spec) -> list[FeatureGroup]:
        """The columns that `spec` gives this kind."""

    @abstractmethod
    def accumulator(self, context: Context, first_scan: Any | None) -> Accumulator:
        """`first_scan` is the group's statistic from an earlier scan, where the spec needs one."""

    @abstractmethod
    def build(self, statistic: Any, context: Context) -> tuple[Encoder, Table]:
        """What scores the group. The statistic is over all of the model's classes, in order."""

    @abstractmethod
    def sampler(self, statistic: Any, context: Context) -> Draw:
        """What draws the group's columns at random. It is pickled."""

    @abstractmethod
    def present_weight(self, statistic: Any, group: FeatureGroup) -> Floats:
        """For each column, the weight of the training rows in which it was not missing."""

    def check(self, spec: Spec) -> None:  # noqa: B027
        """Refuse settings that this kind cannot work with."""

    def always_needed(self, counts: Any, spec: Spec) -> Flags:
        """The terms of an open vocabulary that other tables derive from, and that are needed whatever is scored."""
        return np.zeros(len(counts.terms), bool)

    def shards(self, statistic: Any, count: int) -> Iterator[tuple[int, Any]]:
        return statistic.shards(count)

    def is_sharded(self, group: FeatureGroup) -> bool:
        """Whether its statistic can grow so large that several tasks should merge it."""
        return False

    def cells_per_row(self, statistic: Any, group: FeatureGroup) -> float:
        """About how many values a drawn row holds."""
        return len(group.columns)

    def drift(self, statistic: Any, context: Context, scored: Tally) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """How the scored rows differ from training, beside missing cells: a section, a column and its figures."""
        return iter(())


def register(kind: ColumnKind) -> None:
    """Make a kind known. Its setting then has a flag and a Param."""
    KINDS[kind.name] = kind
    declare(kind.name, kind.setting)


def beside_training(now: float, training: float) -> dict[str, Any]:
    return {"now": float(now), "training": float(training)}
