"""Narrow tables of categories are grouped in the JVM. The results must be those of the usual way."""

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from spark_nb import InputError, NaiveBayes
from spark_nb.core.aggregation.partition import aggregate_table as learn_here
from spark_nb.core.spec import Spec
from spark_nb.spark.schema import InputColumns
from spark_nb.spark.training.fit import fit_state
from spark_nb.spark.training.preaggregate import preaggregate
from tests.helpers import assert_same_stats, frame_of, learn, random_table

pytestmark = pytest.mark.classic


def test_rows_grouped_in_the_jvm_give_the_same_statistics(spark, monkeypatch):
    setup = {"categorical": ["colour", "count", "raw"]}
    raw = pa.array([b"\xff", b"\xfe", b"fine"] * 100)
    table = random_table(3, 300).append_column("odd", [[np.nan, np.inf, 1.0, 2.5, -np.inf] * 60])
    frame = frame_of(spark, table.append_column("raw", raw)).withColumn("raw", F.col("raw").cast("string"))
    monkeypatch.setattr("spark_nb.spark.training.preaggregate.LARGE_BYTES", 0)
    spec = Spec(**setup)
    inputs = InputColumns.of(frame, spec, "label", "weight")
    assert preaggregate(frame, inputs, spec)
    expected = learn(table.append_column("raw", raw.view(pa.string())), **setup)
    assert_same_stats(fit_state(frame, spec).stats, expected.stats, exactly=True)


@pytest.mark.parametrize("labels", [[-3.0, -0.0, 0.0, 2.0**53, np.nan, np.inf, None], [-(2**31), 2**31 - 1, None]])
def test_numeric_labels_keep_their_values_when_grouped_in_the_jvm(spark, monkeypatch, labels):
    dtype, name = (pa.float64(), "double") if isinstance(labels[0], float) else (pa.int32(), "int")
    table = random_table(4, 42).select(["colour", "count"])
    table = table.append_column("label", pa.array(labels * (42 // len(labels)), dtype))
    monkeypatch.setattr("spark_nb.spark.training.preaggregate.LARGE_BYTES", 0)
    spec = Spec(categorical=("colour", "count"))
    assert_same_stats(fit_state(frame_of(spark, table), spec).stats, learn_here(table, spec, name), exactly=True)


@pytest.mark.parametrize("label", [0.5, -1e18])
def test_an_unfit_label_is_refused_when_grouped_in_the_jvm(spark, monkeypatch, label):
    monkeypatch.setattr("spark_nb.spark.training.preaggregate.LARGE_BYTES", 0)
    with pytest.raises(InputError, match=r"^label column 'label' holds (0.5|-1.0E18), which is not a whole .* string$"):
        NaiveBayes(categoricalCols=["id"]).fit(spark.range(3).withColumn("label", F.lit(label)))
