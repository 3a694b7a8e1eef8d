"""Updates and merges: statistics add up, and the sum is what one training on all the rows would give."""

from collections.abc import Mapping, Sequence
from typing import Any

from spark_nb.core.knowledge import Knowledge
from spark_nb.core.lineage import Lineage
from spark_nb.core.revising import difference, lacks_statistics
from spark_nb.core.spec import Spec, named
from spark_nb.core.summary import Summary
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


def check_news(facts: Mapping[str, Any], spec: Spec) -> None:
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


def added(summaries: Sequence[Summary], decay: float = 1.0) -> Summary:
    """The sum, after all but the last are multiplied by `decay`."""
    *old, new = summaries
    parts = [(key, part.scaled(decay) if decay != 1 else part) for one in old for key, part in one.statistics.items()]
    return Summary.of_parts(common_label_type([one.label_type for one in summaries]), [*parts, *new.statistics.items()])


def updated(knowledge: Knowledge, news: Summary, batches: Sequence[str], decay: float = 1.0) -> Knowledge:
    check_news(news.facts, knowledge.spec)
    return Knowledge(knowledge.spec, added([knowledge.summary, news], decay), knowledge.lineage.plus(batches))


def merged(models: Mapping[str, Knowledge]) -> Knowledge:
    """Of models by name, under the settings of the first."""
    check_alike({name: model.spec for name, model in models.items()})
    for model in models.values():
        check_addable(model.spec, "merged", model.complete)
    lineage = Lineage.merged({name: model.lineage for name, model in models.items()})
    return Knowledge(next(iter(models.values())).spec, added([model.summary for model in models.values()]), lineage)
