"""The model as a function of Spark SQL. It runs the same UDF, on the same broadcast table, as `transform`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import types as T

from spark_nb.core.columns.frames import columns_to_table, input_roles
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark.scoring import outputs
from spark_nb.spark.scoring.batches import score_batches
from spark_nb.spark.scoring.udf import Scorer


def register_model(spark: SparkSession, name: str, scorer: Scorer, spec: Spec, top_k: int) -> None:
    from spark_nb.spark.compat.sql_function import register_function  # here, as it imports pandas

    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise InputError(f"{name!r} cannot name a SQL function; use letters, digits and underscores")
    if top_k < 0:
        raise InputError(f"topK is {top_k}; give 0 for all classes, or how many to list")
    fetch, columns = scorer.fetcher(spark.range(0), spec), list(input_roles(spec))
    fields = {
        "predicted_label": outputs.predicted_label(scorer.classifier),
        "confidence": outputs.CONFIDENCE,
        "probabilities": outputs.likeliest(scorer.classifier, top_k),
    }

    def read(batch: Sequence[Any]) -> pa.Table:
        if len(batch) != len(columns):
            raise InputError(f"{name} was given {len(batch)} arguments; call it as {name}({', '.join(columns)})")
        for column, cells in zip(columns, batch, strict=True):
            if column in spec.categorical and _may_be_rounded(cells):
                raise InputError(f"this Spark rounds the large integers of {column!r}; pass string({column})")
        return columns_to_table(batch, spec)

    def score(batches: Iterator[Sequence[Any]]) -> Iterator[pa.StructArray]:
        return score_batches(fetch(), map(read, batches), fields)

    result = T.StructType([T.StructField(key, field.dtype) for key, field in fields.items()])
    register_function(spark, name, score, result)


def _may_be_rounded(cells: Any) -> bool:
    """pandas holds integers as doubles where one is null."""
    return hasattr(cells, "iloc") and cells.dtype == float and cells.hasnans and bool((cells.abs() >= 2**53).any())
