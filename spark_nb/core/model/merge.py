"""Updates and merges: statistics add up, and the sum is what one training on all the rows would give."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from spark_nb.core.aggregation.sufficient_stats import CLASSES, TALLY, SufficientStats
from spark_nb.core.model.batches import UNNAMED, list_some
from spark_nb.core.model.metadata import TrainingMetadata, warn
from spark_nb.core.model.revise import difference, lacks_statistics
from spark_nb.core.model.staleness import class_rows, merge_calibrations
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError, NoRows

_NUMBERS = ("tinyint", "smallint", "int", "bigint", "float", "double")
_LABEL_KIND = re.compile(r"(?P<number>-?\d+(?:\.0+)?)|(?P<boolean>true|false)|(?P<text>.*)", re.IGNORECASE | re.DOTALL)


class MergePart(NamedTuple):
    """What the checks need of a model, so that a stored one is judged before its statistics are read."""

    spec: Spec
    metadata: TrainingMetadata
    class_rows: dict[str, float]
    has_unpruned: bool

    @classmethod
    def of(cls, state: ModelState) -> "MergePart":
        return cls(state.spec, state.metadata, class_rows(state.stats), state.has_unpruned)


def check_addable(spec: Spec, done: str, has_unpruned: bool = True) -> None:
    if spec.term_weight == "tfidf":
        raise InputError(
            f"a tfidf model cannot be {done} exactly, because new rows change the IDF, and so the weight of every "
            f"old row; train again on all rows, or use {named('term_weight')} lognorm"
        )
    if not has_unpruned:
        raise lacks_statistics(done)


def check_decay(decay: float) -> None:
    if not 0 < decay <= 1:
        raise InputError(f"decay (--decay) is {decay:g}, but must be above 0 and at most 1")


def check_new_rows(facts: Mapping[str, Any], spec: Spec) -> None:
    """A batch with nothing to count must not be recorded, or its real rows would be turned away later."""
    if not (rows := facts["rows_read"]):
        raise NoRows()
    if rows == facts["rows_without_label"] + facts["rows_with_zero_weight"]:
        raise InputError(
            f"none of the input's {rows:,} rows has a label in {spec.label!r} and a weight above 0; check it"
        )


def check_labels_alike(old: Collection[str], new: Collection[str]) -> None:
    """Refuse 0 and 1 for a model of spam and ham. The values decide, because a text file has only strings."""
    kinds = [{found.lastgroup for found in map(_LABEL_KIND.fullmatch, labels) if found} for labels in (old, new)]
    if all(kinds) and kinds[0].isdisjoint(kinds[1]):
        raise InputError(
            f"the new labels ({list_some(sorted(new))}) are of another type than the model's "
            f"({list_some(sorted(old))}); map them to the model's labels, or train a new model"
        )


def common_label_type(types: Sequence[str]) -> str:
    kinds = sorted(set(types))
    if len(kinds) == 1:
        return kinds[0]
    if not set(kinds) <= set(_NUMBERS):
        raise InputError(f"the labels are {kinds[0]} on one side and {kinds[-1]} on the other; cast them to one type")
    widest = max(kinds, key=_NUMBERS.index)
    return "double" if widest == "float" else widest


def updated_label_type(model: str, rows: str) -> str:
    """Labels are counted as text, so a model of text, such as one trained on CSV, can take in typed ones."""
    return model if model == "string" else common_label_type([model, rows])


def statistic_keys(spec: Spec) -> set[str]:
    return {CLASSES, TALLY, *(group.key for group in spec.groups)}


def merge_stats(parts: Sequence[SufficientStats], spec: Spec, decay: float = 1.0) -> SufficientStats:
    """The sum of the statistics that `spec` uses, after all but the last part are multiplied by `decay`."""
    keys, factors = statistic_keys(spec), [decay] * (len(parts) - 1) + [1.0]
    scaled = (
        (key, statistic if factor == 1 else statistic.scaled(factor))
        for part, factor in zip(parts, factors, strict=True)
        for key, statistic in part.statistics.items()
        if key in keys
    )
    return SufficientStats.of_parts(common_label_type([part.label_type for part in parts]), scaled)


def update_state(state: ModelState, pending: SufficientStats, batches: Sequence[str], decay: float = 1.0) -> ModelState:
    """The model with new statistics added. `batches` is empty if its metadata has recorded them already."""
    check_new_rows(pending.facts, state.spec)
    check_labels_alike(class_rows(state.stats), class_rows(pending))
    pending = replace(pending, label_type=updated_label_type(state.stats.label_type, pending.label_type))
    metadata = state.metadata.plus(batches) if batches else state.metadata
    return ModelState(state.spec, merge_stats([state.stats, pending], state.spec, decay), metadata)


def plan_merge(parts: Mapping[str, MergePart]) -> tuple[Spec, TrainingMetadata]:
    """The settings and metadata of the sum of models, by name. Refuses models that counted different things."""
    first_name, first = next(iter(parts.items()))
    for name, part in parts.items():
        differs = difference(first.spec, part.spec)
        if first.spec.label.casefold() != part.spec.label.casefold():
            differs = f"{named('label')} differs: {first.spec.label!r} against {part.spec.label!r}"
        if differs:
            raise InputError(f"{first_name} and {name} cannot be merged, as {differs}; train them alike")
        check_addable(part.spec, "merged", part.has_unpruned)
        check_labels_alike(first.class_rows, part.class_rows)
    metadata = TrainingMetadata.merged({name: part.metadata for name, part in parts.items()})
    _check_not_same_rows(parts)
    spec, calibration = merge_calibrations([(p.spec, p.metadata.calibration, p.class_rows) for p in parts.values()])
    if calibration and calibration.note and len(parts) > 1:
        warn(calibration.note)
    return spec, replace(metadata, calibration=calibration)


def _check_not_same_rows(parts: Mapping[str, MergePart]) -> None:
    """A made-up batch id says nothing of the rows. The same files and filter, with the same counts of labels, do."""
    readers: dict[tuple[object, ...], list[str]] = {}
    unnamed = {name for name, part in parts.items() if any(one.startswith(UNNAMED) for one in part.metadata.batches)}
    for name, part in parts.items():
        counts = frozenset(part.class_rows.items())
        for read in {(record["location"], record["where"], record["contents"]) for record in part.metadata.sources}:
            (names := readers.setdefault((*read, counts), [])).append(name)
            if len(names) > 1 and unnamed.intersection(names):
                raise InputError(
                    f"{names[0]} and {name} were trained on the same rows of {read[0]}, which would count twice; "
                    "leave one out, or if the rows did differ, train each with a batch id of its own"
                )


def merge_states(models: Mapping[str, ModelState]) -> ModelState:
    """The sum of models, by name, under the settings of the first."""
    spec, metadata = plan_merge({name: MergePart.of(model) for name, model in models.items()})
    return ModelState(spec, merge_stats([model.stats for model in models.values()], spec), metadata)
