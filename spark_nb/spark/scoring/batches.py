"""What the scoring UDF does in a worker."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import pyarrow as pa

from spark_nb.core.arrays import contiguous
from spark_nb.core.evaluation import drift
from spark_nb.core.inspection.explanation import explain_rows
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.stats import Tally
from spark_nb.spark import compat
from spark_nb.spark.scoring.arguments import Layout
from spark_nb.spark.scoring.outputs import EXPLANATION, TALLY, Output, tally_column
from spark_nb.spark.scoring.tallies import pack_tallies, score_by_key


def score_batches(
    model: Classifier,
    tables: Iterable[pa.Table],
    outputs: Mapping[str, Output],
    explain: int = 0,
    tally: Tally | None = None,
) -> Iterator[pa.StructArray]:
    """The outputs, for consecutive chunks of rows. With `tally`, it also counts what drift is judged by."""
    for table in tables:
        if tally:
            drift.tally_cells(table, model, tally)
        events = tally or Tally()
        for posterior in explain_rows(model, table, events, explain) if explain else model.posteriors(table, events):
            if tally:
                drift.tally_predictions(posterior, tally)
            yield pa.StructArray.from_arrays([output.compute(posterior) for output in outputs.values()], list(outputs))


def score_and_tally(
    model: Classifier, batches: compat.Batches, layout: Layout, outputs: Mapping[str, Output], explain: int, keyed: bool
) -> Iterator[pa.StructArray]:
    """If `keyed`, each batch ends with the keys of the tallies."""
    tallies: dict[int, Tally] = defaultdict(Tally)

    def score(table: pa.Table, key: int) -> Iterator[pa.StructArray]:
        return score_batches(model, [table], outputs, explain, tallies[key])

    def score_batch(batch: tuple[pa.Array, ...]) -> Iterator[pa.StructArray]:
        table = layout.table(batch)
        return score_by_key(table, batch[-1], score) if keyed else score(table, 0)

    scored = (scores for batch in batches for scores in score_batch(batch))
    following = next(scored, None)
    while (scores := following) is not None:
        following = next(scored, None)
        column = tally_column(pack_tallies(tallies) if following is None else None, len(scores))
        yield pa.StructArray.from_arrays([*scores.flatten(), column], [*outputs, TALLY])


class _SharedBatch:
    """The outputs that one query wants, and their values for the batch in hand."""

    of_query: ClassVar["WeakValueDictionary[str, _SharedBatch]"] = WeakValueDictionary()

    def __init__(self) -> None:
        self.outputs: dict[str, Output] = {}
        self.explain = 0
        self.arguments: tuple[Any, ...] = ()
        self.values: dict[str, pa.Array] = {}


class OutputFunction:
    """The function of one output's UDF.

    Spark drops the UDFs of unused columns, and loads the others into one worker, where it calls each in turn with the
    same arrays. So the first call scores the batch for all that were loaded. Otherwise each would score it for itself.
    """

    def __init__(
        self, query: str, fetch: Callable[[], Classifier], layout: Layout, name: str, output: Output, explain: int
    ) -> None:
        self._query, self._fetch, self._layout, self._name, self._output = query, fetch, layout, name, output
        self._explain = explain if output is EXPLANATION else 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._shared = shared = _SharedBatch.of_query.setdefault(self._query, _SharedBatch())
        shared.outputs[self._name], shared.explain = self._output, max(shared.explain, self._explain)

    @cached_property
    def _model(self) -> Classifier:
        return self._fetch()

    def __call__(self, arguments: tuple[Any, ...], as_arrow: Callable[[tuple[Any, ...]], list[pa.Array]]) -> pa.Array:
        shared = self._shared
        if self._name not in shared.values or list(map(_identity, arguments)) != list(map(_identity, shared.arguments)):
            table = self._layout.table(as_arrow(arguments))
            chunks = list(score_batches(self._model, [table], shared.outputs, shared.explain))
            if not chunks:
                return pa.array([], compat.to_arrow_type(self._output.dtype))
            shared.arguments = arguments
            shared.values = dict(zip(shared.outputs, contiguous(pa.chunked_array(chunks)).flatten(), strict=True))
        return shared.values.pop(self._name)


def _identity(cells: Any) -> object:
    """Equal only for the same memory, as long as both are held. Arrow makes a new Python object for each access."""
    if isinstance(cells, pa.Array):
        return cells.offset, len(cells), [buffer and buffer.address for buffer in cells.buffers()]
    return id(cells)
