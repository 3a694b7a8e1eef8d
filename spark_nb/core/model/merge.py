"""Updates and merges: statistics add up, and the sum is what one training on all the rows would give."""

from collections.abc import Mapping, Sequence
from typing import Any

from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.revise import difference, lacks_statistics
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError, NoRows

_NUMBERS = ("tinyint", "smallint", "int", "bigint", "float", "double")


def check_addable(spec: Spec, done: str, complete: bool = True) -> None:
    if spec.term_weight == "tfidf":
        raise InputError(
            f"a tfidf model cannot be {done} exactly, because new rows change the IDF, and so the weight of every "
            f"old row; train again on all rows, or use {named('term_weight')} lognorm"
        )
    if not complete:
        raise lacks_statistics(done)


def check_decay(decay: float) -> None:
    if not 0 < decay <= 1:
        raise InputError(f"decay (--decay) is {decay:g}, but must be above 0 and at most 1")


def check_alike(specs: Mapping[str, Spec]) -> None:
    """That models, by name, counted the same things."""
    (first_name, first), *others = specs.items()
    for name, spec in others:
        differs = difference(first, spec)
        if first.label.casefold() != spec.label.casefold():
            differs = f"{named('label')} differs: {first.label!r} against {spec.label!r}"
        if differs:
            raise InputError(f"{first_name} and {name} cannot be merged, as {differs}; train them alike")


def check_new_rows(facts: Mapping[str, Any], spec: Spec) -> None:
    """A batch with nothing to count must not be recorded, or its real rows would be turned away later."""
    if not (rows := facts["rows_read"]):
        raise NoRows()
    if rows == facts["rows_without_label"] + facts["rows_with_zero_weight"]:
        raise InputError(
            f"none of the input's {rows:,} rows has a label in {spec.label!r} and a weight above 0; check it"
        )


def common_label_type(types: Sequence[str]) -> str:
    kinds = sorted(set(types))
    if len(kinds) == 1:
        return kinds[0]
    if not set(kinds) <= set(_NUMBERS):
        raise InputError(f"the labels are {kinds[0]} on one side and {kinds[-1]} on the other; cast them to one type")
    widest = max(kinds, key=_NUMBERS.index)
    return "double" if widest == "float" else widest


def merge_stats(summaries: Sequence[SufficientStats], decay: float = 1.0) -> SufficientStats:
    """The sum, after all but the last are multiplied by `decay`."""
    *old, new = summaries
    parts = [(key, part.scaled(decay) if decay != 1 else part) for one in old for key, part in one.statistics.items()]
    return SufficientStats.of_parts(
        common_label_type([one.label_type for one in summaries]), [*parts, *new.statistics.items()]
    )


def update_state(state: ModelState, pending: SufficientStats, batches: Sequence[str], decay: float = 1.0) -> ModelState:
    check_new_rows(pending.facts, state.spec)
    return ModelState(state.spec, merge_stats([state.stats, pending], decay), state.metadata.plus(batches))


def merge_states(models: Mapping[str, ModelState]) -> ModelState:
    """Of models by name, under the settings of the first."""
    check_alike({name: model.spec for name, model in models.items()})
    for model in models.values():
        check_addable(model.spec, "merged", model.has_unpruned)
    metadata = TrainingMetadata.merged({name: model.metadata for name, model in models.items()})
    return ModelState(
        next(iter(models.values())).spec, merge_stats([model.stats for model in models.values()]), metadata
    )
