"""Narrow tables are grouped, and scored, in the JVM. The results must be those of the usual way."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality
from numpy.testing import assert_allclose
from pyspark.sql import functions as F

from spark_nb import InputError, NaiveBayes
from spark_nb.core.spec import Spec
from spark_nb.core.training import learn as learn_here
from spark_nb.spark import fitting, grouping, inlining, sizing
from spark_nb.spark.columns import Inputs
from tests.helpers import assert_same_summary, frame_of, learn, random_table

pytestmark = pytest.mark.classic


@pytest.mark.parametrize("setup", [{"categorical": ["colour", "count", "raw"]}, {"gaussian": ["size", "count", "odd"]}])
def test_rows_grouped_in_the_jvm_give_the_same_statistics(spark, monkeypatch, setup):
    raw = pa.array([b"\xff", b"\xfe", b"fine"] * 100)
    table = random_table(3, 300).append_column("odd", [[np.nan, np.inf, 1.0, 2.5, -np.inf] * 60])
    frame = frame_of(spark, table.append_column("raw", raw)).withColumn("raw", F.col("raw").cast("string"))
    monkeypatch.setattr(sizing, "LARGE_BYTES", 0)
    spec = Spec(**setup)
    inputs = Inputs.of(frame, spec, "label", "weight")
    assert grouping.condensed(frame, inputs, spec)
    expected = learn(table.append_column("raw", raw.view(pa.string())), **setup)
    assert_same_summary(fitting.fit(frame, spec).summary, expected.summary, exactly=True)


@pytest.mark.parametrize("classes", [2, 5])
def test_a_table_inlined_as_expressions_scores_as_the_udf_does(spark, monkeypatch, classes):
    random, odd = np.random.default_rng(0), ["", " ", "it's", '"', "\\", "${x}", "\0", "é", "🙂"]
    sizes, values = {"c0": 1, "c.1": 9, "c2": 254}, [*odd, *map(str, range(300))]

    def rows(count, more, strange):
        cells = {
            name: [[*values[: size + more], None][i % (size + more + 1)] for i in random.permutation(count)]
            for name, size in sizes.items()
        }
        numbers = {"x": [*strange, *random.random(count - len(strange))], "y": random.integers(0, 9, count)}
        return frame_of(spark, pa.table(cells | numbers | {"label": random.integers(0, classes, count) + 3}))

    model = NaiveBayes(categoricalCols=list(sizes), gaussianCols=["x", "y"]).fit(rows(600, 0, [None]))
    requests = rows(300, 2, [None, np.nan, np.inf, -np.inf, 1e200, 50.0])
    expected = model.transform(requests)
    monkeypatch.setattr(sizing, "LARGE_BYTES", 0)
    assert inlining.suits(requests, Inputs.of(requests, model._spec()), model._learned.model)
    found, vectors = model.transform(requests), ["probability", "rawPrediction"]
    assert_df_equality(found.drop(*vectors), expected.drop(*vectors), ignore_nullable=True, allow_nan_equality=True)
    for name in vectors:
        assert_allclose(*(np.array(frame.select(name).collect()) for frame in (found, expected)), 1e-9, 1e-12)


@pytest.mark.parametrize("labels", [[-3.0, -0.0, 0.0, 2.0**53, np.nan, np.inf, None], [-(2**31), 2**31 - 1, None]])
def test_numeric_labels_keep_their_values_when_grouped_in_the_jvm(spark, monkeypatch, labels):
    dtype, name = (pa.float64(), "double") if isinstance(labels[0], float) else (pa.int32(), "int")
    table = random_table(4, 42).select(["colour", "count"])
    table = table.append_column("label", pa.array(labels * (42 // len(labels)), dtype))
    monkeypatch.setattr(sizing, "LARGE_BYTES", 0)
    spec = Spec(categorical=("colour", "count"))
    assert_same_summary(fitting.fit(frame_of(spark, table), spec).summary, learn_here(table, spec, name), exactly=True)


@pytest.mark.parametrize("label", [0.5, -1e18])
def test_an_unfit_label_is_refused_when_grouped_in_the_jvm(spark, monkeypatch, label):
    monkeypatch.setattr(sizing, "LARGE_BYTES", 0)
    with pytest.raises(InputError, match=r"^label column 'label' holds (0.5|-1.0E18), which is not a whole .* string$"):
        NaiveBayes(categoricalCols=["id"]).fit(spark.range(3).withColumn("label", F.lit(label)))


@pytest.mark.parametrize(
    ("gaussians", "categories", "classes", "others", "inlined"),
    [
        (10, 0, 5, 5, True),
        (0, 10, 5, 0, True),
        (0, 10, 5, 30, True),
        (0, 16, 2, 5, True),
        (5, 0, 12, 0, True),
        (2, 0, 30, 0, False),
        (0, 30, 2, 0, False),
    ],
)
def test_inlined_code_is_short_enough_to_be_compiled(
    spark, tmp_path, monkeypatch, gaussians, categories, classes, others, inlined
):
    numbers, texts = [f"g{i}" for i in range(gaussians)], [f"c{i}" for i in range(categories + others)]
    columns = {name: np.arange(90.0) for name in numbers} | {name: list("abc") * 30 for name in texts}
    pq.write_table(pa.table(columns | {"label": np.arange(90) % classes}), tmp_path / "rows.parquet")
    frame = spark.read.parquet(str(tmp_path))
    model = NaiveBayes(gaussianCols=numbers, categoricalCols=texts[:categories]).fit(frame)
    monkeypatch.setattr(sizing, "LARGE_BYTES", 0)
    plan = model.transform(frame)._jdf.queryExecution().executedPlan()
    stages = spark._jvm.org.apache.spark.sql.execution.debug.package.codegenStringSeq(plan)
    assert ("EvalPython" not in plan.toString()) == inlined
    assert max(stages.apply(at)._3().maxMethodCodeSize() for at in range(stages.size())) < 8000
