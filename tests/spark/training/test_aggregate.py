"""What Spark adds to the core: partitions, shards, and column types and names."""

import pickle

import pyspark
import pytest
from chispa import assert_column_equality
from numpy.testing import assert_allclose
from pyspark.sql import functions as F

from spark_nb import InputError, NaiveBayes
from spark_nb.core import stats
from spark_nb.core.spec import Spec
from spark_nb.local import LocalModel
from spark_nb.spark.compat import collected
from spark_nb.spark.training.aggregate import aggregate
from spark_nb.spark.training.fit import fit_state
from spark_nb.spark.training.reduce import combine
from spark_nb.spark.training.sharding import Sharding
from tests.helpers import SETUPS, assert_same_statistic, assert_same_stats, frame_of, learn, probabilities, random_table


@pytest.mark.parametrize(
    ("name", "partitions"), [("mixed", 1), ("mixed", 7), ("complement", 3), ("gaussian-vector", 3)]
)
@pytest.mark.classic
def test_any_partitioning_gives_the_statistics_of_one_pass(spark, name, partitions):
    table, setup = random_table(0, 300), SETUPS[name] | {"weight": "weight"}
    rows = spark.sparkContext.parallelize([tuple(row.values()) for row in table.to_pylist()], partitions)
    frame = spark.createDataFrame(rows, frame_of(spark, table).schema)  # of unknown size, so never coalesced
    assert_same_stats(fit_state(frame, Spec(**setup)).stats, learn(table, **setup).stats, exactly=True)


@pytest.mark.classic
def test_one_scan_trains_all_columns(spark):
    seen = spark.sparkContext.accumulator(0)
    counted = F.udf(lambda text: seen.add(1) or text)
    frame = frame_of(spark, random_table(1)).withColumn("text", counted("text"))
    fit_state(frame, Spec(**SETUPS["mixed"], min_df=2))
    assert seen.value == 60


@pytest.mark.classic
@pytest.mark.parametrize("name", ["multinomial", "categorical", "gaussian"])
def test_partitions_merge_through_reduce_by_key(spark, name):
    with aggregate(frame_of(spark, random_table(0)), Spec(**SETUPS[name])) as blocks:
        assert b"reduceByKey" in blocks.rdd.toDebugString()


def test_a_pile_of_blocks_is_merged_before_it_grows_long():
    parts = [learn(random_table(seed, 20), text=["text"]).stats.statistics["text:text"] for seed in range(3)] * 100
    pile = []
    for part in parts:
        pile = combine(pile, [stats.pack(part)])
    assert len(pile) < 100
    assert_same_statistic(stats.merge(list(map(stats.unpack, pile))), stats.merge(parts), exactly=True)


@pytest.mark.parametrize("pruning", [{"min_df": 0.05}, {"vocab_size": 40, "min_df": 2}])
def test_pruning_on_the_executors_equals_pruning_in_one_process(spark, pruning):
    table, setup = random_table(2, 200), {"text": ["text", "tokens"], "ngrams": 2, **pruning}
    with aggregate(frame_of(spark, table), spec := Spec(**setup), Sharding.of(spec, 7, 2)) as merged:
        assert_same_stats(merged.collect_pruned(), learn(table, **setup).pruned_stats, exactly=True)


def test_past_the_size_limit_fit_keeps_only_the_pruned_statistics(spark):
    frame = spark.range(40_000).selectExpr("id % 2 AS label", "concat('common', id % 2, ' rare', id) AS text")
    with pytest.raises(InputError, match=r"limit is 1; set minDF"):
        NaiveBayes(textCols=["text"], maxTableMB=1).fit(frame)
    model = NaiveBayes(textCols=["text"], maxTableMB=1, minDF=2).fit(frame)
    assert model.evaluate(frame)["accuracy"] == 1
    with pytest.raises(InputError, match="only its pruned statistics"):
        model.transform(frame, {model.minDF: 1})


def test_odd_column_names_work(spark):
    frame = spark.createDataFrame([("x", 1.0, "a", 0, 0), ("y", 5.0, "b", 0, 0)], ["a.b", "c`d e", "Label", "z", "z"])
    scored = NaiveBayes(textCols=["a.b"], gaussianCols=["c`d e"]).fit(frame).transform(frame)
    assert scored.columns == [*frame.columns, "predictedLabel", "prediction", "probability", "rawPrediction"]
    assert_column_equality(scored, "Label", "predictedLabel")


def test_every_ordinary_type_is_read(spark):
    numbers = ["tinyint", "bigint", "float", "decimal(9,2)", "decimal(38,10)", "boolean"]
    others = [
        "date_add(date'2026-01-01', n)",
        "timestamp_seconds(n)",
        "timestamp_ntz'2026-01-01' + make_dt_interval(n)",
    ]
    others += ["make_dt_interval(n)", "binary(string(n))", "string(n)"]
    casts = [f"cast(n AS {dtype})" for dtype in numbers]
    base = spark.range(8).selectExpr("int(id % 2) AS label", "int(nullif(id % 2 * (1 + id % 3), 2)) AS n")
    for role, expressions in (("gaussianCols", casts), ("categoricalCols", casts + others)):
        frame = base.selectExpr("label", "null AS void", *(f"{sql} AS x{i}" for i, sql in enumerate(expressions)))
        plain = base.selectExpr(
            "label", *(f"{'sign(n)' if 'boolean' in sql else 'n'} AS x{i}" for i, sql in enumerate(expressions))
        )
        found = NaiveBayes(**{role: frame.columns[1:]}).fit(frame).transform(frame)
        expected = LocalModel(learn(collected(plain), **{role.removesuffix("Cols"): plain.columns[1:]}))
        assert_allclose(probabilities(found), expected.predict_proba(collected(plain)), rtol=1e-9)


def test_invalid_utf8_is_repaired_and_counted(spark):
    frame = spark.sql("SELECT label, string(t) AS t FROM VALUES ('a', X'6F6BFF'), ('b', X'6E6F') AS rows(label, t)")
    model = NaiveBayes(textCols=["t"]).fit(frame)
    assert model.summary["invalid_utf8_rows"] == {"t": 1}
    assert sorted(model._state.stats.statistics["text:t"].terms.to_pylist()) == ["no", "ok", "\ufffd"]
    assert_column_equality(model.transform(frame).drop("t"), "label", "predictedLabel")


def test_a_fault_in_a_worker_arrives_as_an_input_error(spark):
    with pytest.raises(InputError, match=r"^column 'id' holds the negative count -1;"):
        NaiveBayes(poissonCols=["id"]).fit(spark.range(-1, 3).withColumn("label", F.lit("a")))


@pytest.mark.classic
def test_statistics_larger_than_the_result_limit_arrive_whole(spark, monkeypatch):
    frame, spec = spark.range(9000).selectExpr("id % 3 AS label", "md5(string(id)) AS text"), Spec(text=["text"])
    expected = fit_state(frame, spec).stats
    conf = spark.sparkContext.getConf().set("spark.driver.maxResultSize", "100k")
    monkeypatch.setattr(spark.sparkContext, "_conf", conf)
    sizes, collect = [], pyspark.RDD.collect
    monkeypatch.setattr(
        "pyspark.RDD.collect", lambda rdd: (found := collect(rdd), sizes.append(len(pickle.dumps(found))))[0]
    )
    assert_same_stats(fit_state(frame, spec).stats, expected, exactly=True)
    assert max(sizes) < 100_000 < sum(sizes)


def test_classify_matches_spellings_as_a_model_does(spark):
    examples = spark.createDataFrame([("New York", "a"), ("Oslo", "b"), ("1.0", "b")], "c string, label string")
    requests = spark.createDataFrame([("NEW YORK ",), ("1",), ("Rome",)], "c string")
    found = probabilities(NaiveBayes(categoricalCols=["c"]).classify(examples, requests))
    assert found[:, 0] == pytest.approx([5 / 9, 5 / 21, 1 / 3])
