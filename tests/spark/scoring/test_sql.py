"""The model as a SQL function."""

import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions

from spark_nb import NaiveBayes
from tests.helpers import TICKETS


def test_it_scores_as_transform_does(spark):
    tickets = spark.read.parquet(str(TICKETS))
    columns = {"gaussianCols": ["order_value"], "categoricalCols": ["channel"], "textCols": ["subject"]}
    model = NaiveBayes(labelCol="team", minConfidence=0.99, **columns).fit(tickets)
    assert model.register(spark, "route") == ["subject", "channel", "order_value"]
    rows = model.transform(tickets).selectExpr("*", "route(subject, channel, order_value) AS s").collect()
    assert {row.predictedLabel for row in rows} == {None, *model.classes}
    for row in rows:
        assert (row.s.predicted_label, row.prediction is None) == (row.predictedLabel, row.s.confidence < 0.99)
        assert row.s.probabilities == pytest.approx(dict(zip(model.classes, row.probability, strict=True)))
    assert spark.sql("SELECT route('charged twice refund', NULL, 80.5).predicted_label").first()[0] == "billing"
    with pytest.raises(Exception, match=r"call it as route\(subject, channel, order_value\)"):
        spark.sql("SELECT route('charged twice')").collect()


def test_it_takes_every_type_of_column(spark):
    rows = spark.sql(
        "SELECT * FROM VALUES (1L, array('a'), 9007199254740993L, timestamp'2026-01-01 10:00', date'2026-01-01'),"
        "(9007199254740993L, array('b'), 9007199254740992L, timestamp'2026-01-01 11:00', date'2026-01-02'),"
        "(1L, NULL, NULL, NULL, NULL) AS t(label, tokens, id, at, day)"
    ).coalesce(1)
    model = NaiveBayes(textCols=["tokens"], categoricalCols=["id", "at", "day"], minConfidence=0.7).fit(rows)
    model.register(spark, "typed")
    for row in model.transform(rows).selectExpr("*", "typed(tokens, string(id), at, day) AS s").collect():
        assert (row.s.predicted_label, row.s.confidence) == (row.predictedLabel, pytest.approx(max(row.probability)))
    if not hasattr(functions, "arrow_udf"):
        with pytest.raises(Exception, match=r"pass string\(id\)"):
            rows.selectExpr("typed(tokens, id, at, day)").collect()

    vectors = [(0.0, Vectors.dense(2, 0)), (1.0, Vectors.sparse(2, [1], [3]))]
    rows = spark.createDataFrame(vectors, ["label", "features"])
    NaiveBayes().fit(rows).register(spark, "of_vector")
    assert [row[0] for row in rows.selectExpr("of_vector(features).predicted_label").collect()] == [0, 1]
