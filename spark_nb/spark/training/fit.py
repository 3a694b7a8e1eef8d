"""Training, with or without fitting on held-out rows. That takes three scans: two for a sample, and one to count.

If the sample is all the rows, its folds decide everything. Otherwise it only chooses what to count. The other settings
and the fitted numbers then come from the model of all rows, from which each fold of the sample is subtracted in turn.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pyspark.sql import DataFrame

from spark_nb.core.model.batches import batch_ids
from spark_nb.core.model.classifier import check_trainable
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.staleness import class_rows
from spark_nb.core.model.state import ModelState
from spark_nb.core.model_selection.refit import with_fitted_threshold
from spark_nb.core.model_selection.sample import TuningSample
from spark_nb.core.model_selection.search import COUNTED, GRID, Outcome, tune
from spark_nb.core.setting_types import split_pair
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.errors import input_errors
from spark_nb.spark.training.aggregate import aggregate
from spark_nb.spark.training.held_out import draw_sample
from spark_nb.spark.training.reduce import DistributedStats

_ROWS_TO_CHOOSE_TERMS = 10_000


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
    check_tuning_settings(spec)
    metadata = TrainingMetadata(tuple(batches))
    if not (reason := spec.reason_to_hold_out):
        with aggregate(frame, spec) as blocks:
            yield blocks, metadata
        return
    sample, whole_units = draw_sample(frame, spec)
    if sample is None or len(set(sample.folds.tolist())) < 2:
        if frame.isEmpty():
            raise NoRows()
        rows = f"values of {spec.fold_col!r}" if spec.fold_col else "distinct labelled rows"
        raise InputError(f"there are too few {rows} to hold some out; drop {named(reason)}")
    if sample.share == 1 or not whole_units:
        final, metadata = _conclude(tune(sample, spec, given), spec, sample, metadata)
        with aggregate(frame, final) as blocks:
            yield blocks, metadata
        return
    first = tune(sample, spec, given, most_rows=_ROWS_TO_CHOOSE_TERMS if spec.text else None) if spec.tune else None
    counting = spec.replace(**{name: getattr(first.chosen.spec, name) for name in COUNTED}) if first else spec
    with aggregate(frame, counting) as blocks:
        blocks.persist()
        whole = blocks.collect_pruned()
        check_trainable(whole, counting)
        outcome = tune(sample := sample.over(whole.classes), counting, given, whole)
        if first:
            note = first.chosen.calibration.note
            outcome = outcome._replace(
                chosen=outcome.chosen._replace(calibration=replace(outcome.chosen.calibration, note=note))
            )
        blocks.spec, metadata = _conclude(outcome, counting, sample, metadata, class_rows(whole))
        del whole, outcome
        yield blocks, metadata


def check_tuning_settings(spec: Spec) -> None:
    if spec.fold_col and not spec.reason_to_hold_out:
        raise InputError(
            f"{named('fold_col')} has no effect without {named('tune')} or {named('calibrate')}; drop it, or add one"
        )
    named_alone = {name for group in spec.groups if not group.kind.pairs for name in group.columns}
    if lacking := [name for pair in spec.interactions for name in split_pair(pair) if name not in named_alone]:
        raise InputError(
            f"{named('interactions')} adds to what columns say alone, and {lacking[0]!r} has no family; give it one, "
            f"or use {named('cross')}"
        )


def _conclude(
    outcome: Outcome, spec: Spec, sample: TuningSample, metadata: TrainingMetadata, rows: dict[str, float] | None = None
) -> tuple[Spec, TrainingMetadata]:
    chosen, calibrates = outcome.chosen, spec.tune or spec.calibrate
    settings = {name: getattr(chosen.spec, name) for name in (*GRID, *COUNTED)}
    final = spec.replace(tune=False, tune_metric="accuracy", calibrate=calibrates, **settings)
    calibration = replace(chosen.calibration, class_rows=rows or sample.class_rows()) if calibrates else None
    metadata = replace(metadata, calibration=calibration, leaderboard=outcome.leaderboard)
    return with_fitted_threshold(final, chosen.held, sample), metadata
