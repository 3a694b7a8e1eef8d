"""All scoring goes through the broadcast table and the UDF."""

import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from pyspark.errors import PySparkException
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F

from spark_nb import NaiveBayes
from spark_nb.core.spec import Spec
from spark_nb.spark.compat import collected, is_connect
from spark_nb.spark.scoring import outputs
from spark_nb.spark.scoring.tallies import totals
from spark_nb.spark.scoring.udf import Scorer
from tests.helpers import TICKET_SETTINGS, TICKETS, fit, learn, probabilities


@pytest.fixture(scope="module")
def tickets(spark):
    return spark.read.parquet(str(TICKETS))


@pytest.mark.parametrize("columns", [{"categoricalCols": ["channel"]}, {"gaussianCols": ["order_value"]}])
def test_a_narrow_table_is_scored_by_the_udf_too(tickets, capsys, columns):
    NaiveBayes(labelCol="team", **columns).fit(tickets).transform(tickets).explain()
    assert capsys.readouterr().out.count("ArrowEvalPython") == 1


def test_only_the_selected_outputs_are_computed(tickets, capsys):
    model = NaiveBayes(labelCol="team", textCols=["subject"]).fit(tickets)
    scored = model.transform(tickets)
    scored.select("prediction").explain()
    assert capsys.readouterr().out.count("score(") == 1
    expected = fit(pq.read_table(TICKETS), label="team", text=["subject"]).predict_proba(pq.read_table(TICKETS))
    assert_allclose(probabilities(scored.where("prediction = 1")), expected[expected.argmax(axis=1) == 1], 1e-12)
    twice = model.transform(scored.select("subject", F.col("probability").alias("first")))
    assert all(row.first == row.probability for row in twice.collect())


def test_many_classes_are_returned_in_chunks(spark):
    rows = spark.range(1100).selectExpr("id AS label", "concat('w', id) AS text")
    scored = NaiveBayes(textCols=["text"]).fit(rows).transform(rows)
    assert all(row.prediction == row.label == row.probability.argmax() for row in scored.collect())


def test_tallies_by_key_keep_the_rows_in_order(tickets):
    table, spec = pq.read_table(TICKETS), Spec(**TICKET_SETTINGS)
    classifier = learn(table, **TICKET_SETTINGS).classifier
    wanted, key = {"label": outputs.predicted_label(classifier)}, F.expr("int(pmod(hash(id), 3))")
    scored = Scorer(classifier).with_struct(tickets, spec, "scores", wanted, tallied=True, by=key)
    rows = scored.select(key.alias("key"), "scores").collect()
    assert [row.scores.label for row in rows] == fit(table, **TICKET_SETTINGS).predict(table).tolist()
    found = totals(bytes(row.scores.tally) for row in rows if row.scores.tally)
    assert {key: tally.rows("rows_read") for key, tally in found.items()} == {
        key: sum(row.key == key for row in rows) for key in range(3)
    }


@pytest.mark.parametrize("null_for", [3, -1])
def test_columns_that_travel_as_one_array_keep_their_values_and_nulls(spark, null_for):
    types = {"s": "string", "l": "bigint", "b": "boolean", "d": "double", "f": "float"}
    cells = [
        f"cast(nullif(pmod(hash(id, {i}, '{name}'), 4) * (1 + id % 2), {null_for}) AS {dtype}) AS {name}{i}"
        for name, dtype in types.items()
        for i in range(3)
    ]
    frame = spark.range(300).selectExpr("id % 2 AS label", *cells, "string(id % 6) AS text")
    setup = {"categorical": frame.columns[1:10], "gaussian": frame.columns[10:16], "text": ["text"]}
    model = NaiveBayes(**{f"{kind}Cols": names for kind, names in setup.items()}).fit(frame)
    scored, table = model.transform(frame), collected(frame)
    assert scored.columns == [*frame.columns, "predictedLabel", "prediction", "probability", "rawPrediction"]
    assert_allclose(probabilities(scored), fit(table, **setup).predict_proba(table), rtol=1e-9)


def test_strings_that_travel_end_to_end_stay_apart(spark):
    values = ["null", "''", "'a'", "'aa'", "'é'", "string(X'C3')", "string(X'A9')", "repeat('x', 70000)"]
    cells = [f"elt(1 + int(id / {8**i}) % 8, {', '.join(values)}) AS s{i}" for i in range(3)]
    frame = spark.range(512).selectExpr("pmod(hash(id), 3) AS label", *cells)
    table, names = collected(frame), frame.columns[1:]
    scored = NaiveBayes(categoricalCols=names).fit(frame).transform(frame).select("probability")
    assert_allclose(probabilities(scored), fit(table, categorical=names).predict_proba(table), rtol=1e-9)


def test_columns_are_packed_before_the_udfs_step(spark, capsys):
    frame = spark.range(9).selectExpr("id % 2 AS label", *(f"string(id % {i}) AS s{i}" for i in (2, 3, 4)))
    NaiveBayes(categoricalCols=frame.columns[1:]).fit(frame).transform(frame).select("prediction").explain()
    (step,) = (line for line in capsys.readouterr().out.splitlines() if "ArrowEvalPython" in line)
    assert "concat_ws" not in step


@pytest.mark.classic
def test_a_vector_needs_no_conversion(tickets, capsys):
    NaiveBayes(labelCol="team", textCols=["subject"]).fit(tickets).transform(tickets).explain()
    assert "requireNonNull" in capsys.readouterr().out


def test_rows_with_vectors_are_scored_straight_from_parquet(spark, tmp_path):
    rows = [(0.0, "red", Vectors.sparse(3, [0], [2])), (1.0, "blue", Vectors.dense(0, 1, 3))]
    spark.createDataFrame(rows, ["label", "text", "features"]).write.parquet(path := str(tmp_path / "rows"))
    stored = spark.read.parquet(path)
    for estimator in (NaiveBayes(), NaiveBayes(textCols=["text"])):
        scored = estimator.fit(stored).transform(stored).select("prediction", "text", "features")
        assert sorted(map(tuple, scored.collect())) == rows


def test_rows_with_vectors_keep_their_order(spark):
    rows = spark.createDataFrame([(i, i % 2, Vectors.dense(i % 3, 1)) for i in range(400)], ["id", "label", "features"])
    # Unlike a sort's, these partitions are many, and each prefers the host that holds it.
    ordered = rows.repartitionByRange(20, "id").sortWithinPartitions("id").cache()
    assert ordered.count() == 400
    scored = NaiveBayes().fit(rows).transform(ordered).select("id", "prediction")
    assert [row.id for row in scored.collect()] == list(range(400))
    ordered.unpersist()


def test_the_udf_is_fed_rows_from_parquet(tickets, capsys):
    scored = NaiveBayes(labelCol="team", textCols=["subject"]).fit(tickets).transform(tickets).select("prediction")
    assert len(scored.collect()) == tickets.count()
    scored.explain()
    plan = capsys.readouterr().out
    assert plan.index("ArrowEvalPython") < plan.index("ColumnarToRow")


@pytest.mark.parametrize("takes_files", [True, False])
def test_a_query_holds_at_most_one_copy_of_a_large_model(spark, monkeypatch, takes_files):
    def refuse(*args, **kwargs):
        raise PySparkException("no files here")

    if not takes_files:
        monkeypatch.setattr(spark, "addArtifacts", refuse)
    rows = spark.range(100_000).selectExpr("id % 2 AS label", "sha2(string(id), 256) AS text")
    scored = NaiveBayes(textCols=["text"]).fit(rows).transform(rows)
    assert scored.where("prediction = label AND rawPrediction IS NOT NULL").count() == 100_000
    if is_connect(spark):  # the model takes about 3.5 MB
        assert scored._plan.to_proto(spark.client).ByteSize() < (100_000 if takes_files else 5_000_000)
