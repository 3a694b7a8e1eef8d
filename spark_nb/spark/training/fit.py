"""Training with or without a search for the best settings, in at most three scans.

The first two draw a sample of bounded size by a hash of the features. If that is all the rows, every fold of it
takes its turn. Otherwise the sample only chooses what to count. The last scan counts one fold of the sample apart
from all other rows, and the remaining settings and the calibration are fitted to that model of nearly full size.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.columns.numbers import doubles
from spark_nb.core.model.metadata import TrainingMetadata, batch_ids
from spark_nb.core.model.state import ModelState
from spark_nb.core.model_selection import folds
from spark_nb.core.model_selection.folds import FOLDS, HELD, TRAINED, Fold, TuningSample
from spark_nb.core.model_selection.search import (
    GRID,
    CandidateResult,
    candidate_specs,
    choose_calibration,
    compare_candidates,
    counted_alike,
    cross_validate,
    fitting_when_grown,
    leaderboard,
)
from spark_nb.core.settings import named
from spark_nb.core.spec import MB, MOST_CLASSES, Spec
from spark_nb.errors import InputError, NoRows
from spark_nb.spark import compat
from spark_nb.spark.errors import input_errors
from spark_nb.spark.schema import InputColumns, quoted
from spark_nb.spark.training.aggregate import aggregate
from spark_nb.spark.training.reduce import DistributedStats

SAMPLE_ROWS, SAMPLE_BYTES, _SAMPLE_SCORES = 100_000, 40 * MB, 1 << 23
_LARGEST_ROW = 2 * MB  # a larger one is never held out


def fit_state(
    frame: DataFrame, spec: Spec, given: Collection[str] = (), batches: Sequence[str] | None = None
) -> ModelState:
    with input_errors(), fit_distributed(frame, spec, given, batch_ids(batches)) as (blocks, metadata):
        return blocks.state(metadata)


@contextmanager
def fit_distributed(
    frame: DataFrame, spec: Spec, given: Collection[str], batches: Sequence[str]
) -> Iterator[tuple[DistributedStats, TrainingMetadata]]:
    """The statistics of all rows, under the final settings. Tuning leaves the `given` ones as they are."""
    if not (spec.tune or spec.calibrate):
        with aggregate(frame, spec) as blocks:
            yield blocks, TrainingMetadata(tuple(batches))
        return
    specs = candidate_specs(spec, given)
    varied = [name for name in GRID if len({getattr(candidate, name) for candidate in specs}) > 1]
    sample, held_out, share = _sample(frame, spec)
    classes, groups = sample.classes.texts, counted_alike(specs)

    def concluded(results: list[CandidateResult], others: list[dict[str, object]]) -> tuple[Spec, TrainingMetadata]:
        best, _, held, _ = results[0]
        assert held is not None
        chosen = {name: getattr(best, name) for name in GRID}
        final = spec.replace(tune=False, tune_metric="accuracy", calibrate=True, **chosen)
        board = leaderboard(results, varied, "all rows") + others if spec.tune else []
        return final, TrainingMetadata(tuple(batches), {}, choose_calibration(held, classes, spec.tune_metric), board)

    if held_out is None or spec.term_weight == "tfidf":
        final, metadata = concluded(cross_validate(sample, specs, np.unique(sample.folds).tolist()), [])
        with aggregate(frame, final) as blocks:
            yield blocks, metadata
        return
    first = cross_validate(sample, specs, [0]) if len(groups) > 1 else []
    fitting = [result.spec for result in fitting_when_grown(first, share * (1 - 1 / FOLDS))]
    leader = [*fitting, *(result.spec for result in first if result.spec.ngrams == 1), specs[0]][0]
    group = next(group for group in groups if leader in group)
    doubled = group[0].replace(max_classes=min(2 * spec.max_classes, MOST_CLASSES))
    with aggregate(frame, doubled, held_out=held_out) as marked:
        marked.persist()
        rest, held = (marked.changed(partial(folds.select_by_tag, marks=mark), group[0]) for mark in (TRAINED, HELD))
        results = compare_candidates([Fold(rest.collect_for(held), sample.fold(0))], group, classes)
        others = leaderboard((result for result in first if result.spec not in group), varied, "a sample")
        final, metadata = concluded(results, others)
        yield marked.changed(partial(folds.select_by_tag, marks=TRAINED + HELD), final), metadata


def _sample(frame: DataFrame, spec: Spec) -> tuple[TuningSample, Column | None, float]:
    """The distinct rows with the lowest hashes. Unless those are all: the test for its fold 0, and its share."""
    inputs, features = InputColumns.of(frame, spec, "label", "weight"), InputColumns.of(frame, spec)
    names = sorted((quoted(field.name) for field in features.fields), key=str.casefold)
    hashed = F.expr(f"xxhash64({', '.join(f'{name}, isnull({name})' for name in names)})")  # it skips a null
    size, label = _size(features), inputs.columns()[0]
    weight = inputs.columns()[1].cast("double") if spec.weight else F.lit(1.0)
    usable = label.isNotNull() & (weight > 0) & (weight < float("inf")) & (size <= _LARGEST_ROW)
    keys = frame.where(usable).select(hashed.alias("hash"), label.alias("label"), size.alias("size")).distinct()
    lowest = compat.collected(keys.orderBy("hash").limit(SAMPLE_ROWS + 1))
    if lowest is None or len(np.unique(lowest["hash"].to_numpy() % FOLDS)) < 2:
        if frame.isEmpty():
            raise NoRows()
        setting = named("tune" if spec.tune else "calibrate")
        raise InputError(f"there are too few distinct labelled rows to hold some out; drop {setting}")
    lowest = lowest.sort_by("hash")
    rows = min(SAMPLE_ROWS, _SAMPLE_SCORES // len(lowest["label"].unique()))
    rows = min(rows, int(np.searchsorted(lowest["size"].to_numpy().cumsum(), SAMPLE_BYTES)))
    if capped := rows < len(lowest):
        usable &= hashed < lowest["hash"][rows].as_py()
    chosen = features.select(frame.where(usable), label, hashed, weight)
    table = compat.collected(chosen.groupBy(*chosen.columns[:-1]).sum(chosen.columns[-1]))
    assert table is not None
    hashes, weights = table.columns[-2].to_numpy(), doubles(table.columns[-1].combine_chunks())
    table = pa.table(table.columns[:-2], [*features.names, spec.label])
    held_out = F.coalesce(usable & (F.pmod(hashed, F.lit(FOLDS)) == 0), F.lit(False)) if capped else None
    share = (int(hashes.max()) + 2**63 + 1) / 2**64 if capped else 1.0
    return TuningSample.of(table, weights, hashes, spec, inputs.label_type), held_out, share


def _size(features: InputColumns) -> Column:
    """About how many bytes a row's features take."""
    size = F.lit(8 * len(features.names))
    for column, dtype in zip(features.columns(), features.types, strict=True):
        if isinstance(dtype, T.StringType | T.BinaryType):
            size += F.coalesce(F.octet_length(column), F.lit(0))
        elif isinstance(dtype, T.ArrayType | T.StructType):
            size += 8 * F.greatest(F.size(column if isinstance(dtype, T.ArrayType) else column["values"]), F.lit(0))
    return size
