"""Evaluation on Spark: each partition gives a small summary, and the summaries add up."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_nb.core.evaluation.metrics import Evaluation
from spark_nb.core.evaluation.misclassified import find_misclassified, most_confident
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.spec import Spec
from spark_nb.spark import compat
from spark_nb.spark.errors import input_errors
from spark_nb.spark.partitioning import in_few_partitions
from spark_nb.spark.schema import InputColumns
from spark_nb.spark.scoring.udf import Scorer
from spark_nb.spark.worker import tables


def evaluate(scorer: Scorer, frame: DataFrame, spec: Spec, positive: int = 1) -> Evaluation:
    def summarise(model: Classifier, read: Iterable[pa.Table]) -> Evaluation:
        evaluation = Evaluation(positive)
        for table in read:
            evaluation.add(table, model)
        return evaluation

    return _reduce(scorer, frame, spec, summarise, Evaluation(positive), operator.add)


def misclassified_rows(scorer: Scorer, frame: DataFrame, spec: Spec) -> list[dict[str, Any]]:
    def search(model: Classifier, read: Iterable[pa.Table]) -> list[dict[str, Any]]:
        return most_confident(find_misclassified(table, model) for table in read)

    return _reduce(scorer, frame, spec, search, [], lambda *both: most_confident(both))


def _reduce(
    scorer: Scorer, frame: DataFrame, spec: Spec, summarise: Callable[..., Any], zero: Any, add: Callable[..., Any]
) -> Any:
    inputs, fetch = InputColumns.of(frame, spec, "label"), scorer.fetcher(frame, spec)
    names, narrow = inputs.names, inputs.select(in_few_partitions(frame))
    with input_errors():
        summaries = compat.items(narrow, lambda batches: [summarise(fetch(), tables(batches, names))])
        return summaries.treeAggregate(zero, add, add)
