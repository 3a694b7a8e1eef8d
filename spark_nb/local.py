"""Scoring in this process, with no pyspark and no JVM."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_nb.core.arrays import Floats
from spark_nb.core.columns.schema import check_type, locate, roles
from spark_nb.core.inspection.explanation import explain_rows
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.model.single_row import single_row_posterior
from spark_nb.core.model.state import ModelState
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError
from spark_nb.store.filesystem import LocalFiles, local_path
from spark_nb.store.versions import Store


def load(path: str | os.PathLike[str], version: str | None = None) -> "LocalModel":
    """The current version of a model folder on a local disk, or the version with this id."""
    return LocalModel(Store(LocalFiles(), local_path(path)).open(version).state(to_score=True))


class LocalModel:
    """`rows` is an Arrow table, a pandas DataFrame or a list of dicts."""

    def __init__(self, state: ModelState) -> None:
        self._model = state.classifier
        self._roles = roles(state.spec)
        self._labels = self._model.classes.to_arrow().to_numpy(zero_copy_only=False)
        self.model_id = state.model_id
        self.classes = list(self._model.classes.values)

    def predict(self, rows: Any) -> NDArray[Any]:
        """The predicted label of each row."""
        if one := self._of_one_row(rows):
            return self._labels.take(one.predicted)
        return np.concatenate([self._labels[:0], *(self._labels[p.predicted] for p in self._posteriors(rows))])

    def predict_proba(self, rows: Any) -> Floats:
        """Rows × classes, in the order of `classes`."""
        if one := self._of_one_row(rows):
            return one.probability
        return np.concatenate([np.empty((0, len(self.classes))), *(p.probability for p in self._posteriors(rows))])

    def explain(self, rows: Any, count: int = 5) -> list[list[dict[str, Any]]]:
        """For each row, the `count` weightiest features, the prior and the rest, as `score --explain` gives them."""
        posteriors = explain_rows(self._model, self._table(rows), Tally(), count)
        return [row for p in posteriors if p.explanation is not None for row in p.explanation.to_pylist()]

    def _of_one_row(self, rows: Any) -> Posterior | None:
        one = type(rows) is list and len(rows) == 1 and type(rows[0]) is dict
        return single_row_posterior(self._model, rows[0]) if one else None

    def _posteriors(self, rows: Any) -> Iterator[Posterior]:
        return self._model.posteriors(self._table(rows), Tally())

    def _table(self, rows: Any) -> pa.Table:
        if isinstance(rows, str | Mapping):
            raise InputError("rows must be a table or a list of dicts; wrap one row as [{column: value}]")
        if not len(rows):
            return pa.table({})
        columns = {}
        for name, cells in zip(self._roles, _cells(rows, list(self._roles)), strict=True):
            column = columns[name] = _as_arrow(cells, name)
            role = self._roles[name]
            if column.null_count == len(column):  # an empty column has whatever type its source guessed
                columns[name] = pa.nulls(len(column))
            else:
                check_type(name, role, column.type, str(column.type), self._model.spec)
        return pa.table(columns)


def _cells(rows: Any, wanted: list[str]) -> list[Any]:
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return [rows.column(index) for index in locate(wanted, rows.schema.names)]
    if isinstance(rows, Sequence):
        if not all(isinstance(row, Mapping) for row in rows):
            raise InputError(f"each row must be a dict, such as {{{wanted[0]!r}: ...}}")
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return [[row.get(keys[index]) for row in rows] for index in locate(wanted, list(map(str, keys)))]
    return [rows.iloc[:, index] for index in locate(wanted, list(map(str, rows.columns)))]


def _as_arrow(cells: Any, name: str) -> pa.Array | pa.ChunkedArray:
    try:
        column = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else pa.array(cells, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"column {name!r} mixes types ({error}); give it one") from None
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
