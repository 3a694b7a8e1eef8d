"""Evaluation on Spark: each partition gives a few small sums, and those are added up."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame

from spark_nb.core.columns.schema import check_type
from spark_nb.core.evaluation.metrics import RARE_SHARE, Evaluation, extra_column_specs
from spark_nb.core.evaluation.misclassified import find_misclassified, most_confident
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.decision import positive_class
from spark_nb.core.spec import Spec
from spark_nb.spark import compat
from spark_nb.spark.errors import input_errors
from spark_nb.spark.partitioning import batch_rows, in_few_partitions
from spark_nb.spark.schema import InputColumns, arrow_type, resolve
from spark_nb.spark.scoring.udf import Scorer
from spark_nb.spark.worker import tables

Views = Iterator[list[pa.Table]]  # the same rows under each reader's column names


def evaluate(
    scorer: Scorer, frame: DataFrame, spec: Spec, positive: int = 1, weight: str | None = None, by: str | None = None
) -> Evaluation:
    return _evaluate([scorer], [spec], frame, [positive], weight, by)[0]


def evaluate_models(models: Sequence[Classifier], frame: DataFrame, positive: object | None = None) -> list[Evaluation]:
    """Evaluate several models on the same rows in one scan. Their feature columns may differ.

    All are judged by the first model's label column and, where they have it as one of two, its positive class.
    """
    first = models[0]
    specs = [model.spec.replace(label=first.spec.label, weight=None) for model in models]
    index = positive_class(first.spec, first.classes, positive)
    positives = [int(model.classes.texts[:1] != first.classes.texts[index : index + 1]) for model in models]
    return _evaluate(list(map(Scorer, models)), specs, frame, positives)


def evaluate_for_report(
    scorer: Scorer, frame: DataFrame, spec: Spec, positive: object | None
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The figures, and the most confident mistakes. Unless told otherwise, a rare class is the positive one."""
    model = scorer.classifier.with_decision_rule(spec)
    rare = len(model.classes) == 2 and model.class_weights[0] < RARE_SHARE * model.class_weights.sum()
    index = positive_class(spec, model.classes, positive, 0 if rare else 1)
    return evaluate(scorer, frame, spec, index).to_report(model), _misclassified_rows(scorer, frame, spec)


def _misclassified_rows(scorer: Scorer, frame: DataFrame, spec: Spec) -> list[dict[str, Any]]:
    fetch = scorer.fetcher(frame, spec)

    def search(views: Views) -> list[dict[str, Any]]:
        model = fetch()
        return most_confident(find_misclassified(table, model) for (table,) in views)

    return _reduce(frame, [(spec, ("label",))], search, [], lambda *both: most_confident(both))


def _evaluate(
    scorers: Sequence[Scorer],
    specs: Sequence[Spec],
    frame: DataFrame,
    positives: Sequence[int],
    weight: str | None = None,
    by: str | None = None,
) -> list[Evaluation]:
    fetchers = [scorer.fetcher(frame, spec) for scorer, spec in zip(scorers, specs, strict=True)]
    readers: list[tuple[Spec, tuple[str, ...]]] = [(spec, ("label",)) for spec in specs]
    readers += [(extra, ()) for extra in extra_column_specs(specs[0], weight, by)]
    if weight:
        dtype = resolve(frame, [weight], specs[0])[0].field.dataType
        check_type(weight, "weight", arrow_type(dtype), dtype.simpleString(), specs[0])

    def start() -> list[Evaluation]:
        return [Evaluation(positive, weight, by) for positive in positives]

    def summarise(views: Views) -> list[Evaluation]:
        models, evaluations = [fetch() for fetch in fetchers], start()
        for view in views:
            extra = {table.column_names[0]: table[0] for table in view[len(models) :]}
            for evaluation, model, table in zip(evaluations, models, view, strict=False):
                evaluation.add(pa.table(extra | dict(zip(table.column_names, table.columns, strict=True))), model)
        return evaluations

    return _reduce(frame, readers, summarise, start(), lambda *both: list(map(operator.add, *both)))


def _reduce(
    frame: DataFrame,
    readers: Sequence[tuple[Spec, tuple[str, ...]]],
    summarise: Callable[[Views], Any],
    zero: Any,
    add: Callable[..., Any],
) -> Any:
    """One scan, in which a column that several readers need crosses into Python once."""
    first, *others = inputs = [InputColumns.of(frame, spec, *extra) for spec, extra in readers]
    keys = [[(name, spec.derive) for name in own.names] for (spec, _), own in zip(readers, inputs, strict=True)]
    more: dict[Any, Column] = {}
    for own, own_keys in zip(others, keys[1:], strict=True):
        more |= {key: column for key, column in zip(own_keys, own.columns(), strict=True) if key not in keys[0]}
    position = {key: index for index, key in enumerate([*keys[0], *more])}
    layouts = [([position[key] for key in own], [name for name, _ in own]) for own in keys]
    narrow = first.select(in_few_partitions(frame), *more.values())
    plain = narrow.columns

    def views(batches: Any) -> Views:
        for table in tables(batches, plain):
            yield [table.select(indices).rename_columns(names) for indices, names in layouts]

    with input_errors():
        rows = batch_rows(frame, *(spec for spec, _ in readers))
        return compat.items(narrow, lambda batches: [summarise(views(batches))], rows).treeAggregate(zero, add, add)
