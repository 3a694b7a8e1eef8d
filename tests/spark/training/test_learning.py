"""Updates, lazy scoring and the like, through the Python API."""

import pickle

import numpy as np
import pyarrow.parquet as pq
import pytest
from chispa import assert_column_equality, assert_df_equality
from numpy.testing import assert_allclose
from pyspark.sql import functions as F

from spark_nb import InputError, NaiveBayes
from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import Spec
from spark_nb.local import LocalModel
from spark_nb.spark.training.aggregate import aggregate_for_requests
from tests.helpers import SETUPS, TICKETS, assert_same_stats, fit, frame_of, learn, probabilities, random_table

TICKET_PARAMS = {"labelCol": "team", "textCols": ["subject"], "gaussianCols": ["order_value"]}


def estimator(setup):
    return NaiveBayes(**{SETTINGS[name].param: value for name, value in setup.items()})


@pytest.fixture(scope="module")
def tickets(spark):
    return spark.read.parquet(str(TICKETS))


def test_updates_and_merges(spark):
    tables, setup = [random_table(seed) for seed in range(3)], SETUPS["mixed"]
    one, two, three = (frame_of(spark, table) for table in tables)
    first = estimator(setup).setPredictionCol("guess").fitBatch(one, "monday")
    updated = first.update(two, "tuesday")
    assert updated.update(two, "tuesday") is updated
    merged = updated.merge(estimator(setup).fit(three))
    assert_same_stats(merged._state.stats, learn(*tables, **setup).stats)
    assert "guess" in merged.transform(one).columns
    assert first.summary["batches"] == ("monday",)
    with pytest.raises(InputError, match="both hold batch 'monday'"):
        first.merge(updated)


def test_two_fits_of_one_stored_frame_are_not_merged(tickets):
    learner, halves = NaiveBayes(**TICKET_PARAMS), tickets.randomSplit([1.0, 1.0], seed=0)
    with pytest.raises(InputError, match="the same rows"):
        learner.fit(tickets).merge(learner.fit(tickets))
    assert learner.fit(halves[0]).merge(learner.fit(halves[1])).summary["rows_read"] == tickets.count()


@pytest.mark.parametrize(
    "setup",
    [
        SETUPS["mixed"] | {"vocab_size": 8},
        {"text": ["text", "tokens"], "ngrams": 2, "model_type": "bernoulli", "weight": "weight", "min_df": 2},
        SETUPS["complement"] | {"term_weight": "binary"},
        SETUPS["multinomial-tfidf"],
        SETUPS["multinomial-subwords"] | SETUPS["cross-beside-its-columns"],
    ],
    ids=["mixed", "bernoulli", "complement", "tfidf", "subwords and bins"],
)
def test_classify_equals_fit_and_transform(spark, setup):
    examples, requests = random_table(1, 200), random_table(2, 4).drop_columns(["label"])
    found = estimator(setup).classify(frame_of(spark, examples), frame_of(spark, requests))
    assert_allclose(probabilities(found), fit(examples, **setup).predict_proba(requests), rtol=1e-9)


def test_classify_serves_a_vocabulary_too_large_to_broadcast(spark):
    examples = spark.range(40_000).selectExpr("id % 2 AS label", "concat('common', id % 2, ' rare', id) AS text")
    needed = aggregate_for_requests(
        examples, examples.where("text = 'common1 rare1'"), Spec(text=["text"], max_table_mb=1)
    )
    assert sorted(needed.statistics["text:text"].terms.to_pylist()) == ["common1", "rare1"]
    assert needed.remainders["text:text"].terms == 40_000


def test_explanations_and_samples(spark, tickets):
    model = NaiveBayes(**TICKET_PARAMS).fit(tickets)
    explained = [
        [entry.asDict() for entry in row[0]] for row in model.explain(tickets, 3).select("explanation").collect()
    ]
    assert explained == LocalModel(model._state).explain(pq.read_table(TICKETS), 3)
    drawn = model.sample(25_000, "billing", seed=1)
    assert drawn.groupBy("team").count().collect() == [("billing", 25_000)]
    assert_df_equality(model.sample(9, seed=2), model.sample(9, seed=2))
    assert len(model.tellingFeatures(4)["billing"]) == 4


def test_a_local_model_can_be_pickled_after_use():
    model = fit(random_table(0), text=["text"])
    expected = model.predict_proba([{"text": "win"}])
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba([{"text": "win"}]), expected)


def test_transform_works_on_a_stream(spark, tickets, tmp_path):
    model = NaiveBayes(**TICKET_PARAMS).fit(tickets)
    tickets.write.parquet(str(tmp_path / "in"))
    scored = model.transform(spark.readStream.schema(tickets.schema).parquet(str(tmp_path / "in")))
    writer = scored.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint")).trigger(availableNow=True)
    writer.start(str(tmp_path / "out")).awaitTermination()
    batch = model.transform(tickets).select("id", F.col("predictedLabel").alias("expected"))
    both = spark.read.parquet(str(tmp_path / "out")).join(batch, "id")
    assert both.count() == 1500
    assert_column_equality(both, "predictedLabel", "expected")
