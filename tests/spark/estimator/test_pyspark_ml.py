"""Among the other classes of pyspark.ml."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyspark.ml import classification
from pyspark.ml.evaluation import BinaryClassificationEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.feature import StringIndexer
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder, TrainValidationSplit

import spark_nb
from spark_nb.spark.training.aggregate import aggregate
from tests.helpers import probabilities

pytestmark = pytest.mark.classic


@pytest.fixture(scope="module")
def rows(spark):
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 200)
    vectors = (Vectors.dense(random.random(4) < [0.2 + 0.5 * k, 0.5, 0.7 - 0.4 * k, 0.1]) for k in labels)
    return spark.createDataFrame(zip(map(float, labels), vectors, strict=True), ["y", "x"]).cache()


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli", "complement", "gaussian"])
def test_a_script_for_mllib_runs_with_its_import_changed(rows, kind):
    def script(library):
        estimator = library.NaiveBayes(modelType=kind, labelCol="y").setFeaturesCol("x").setWeightCol("")
        model = estimator.fit(rows).setPredictionCol("guess")
        assert (model.numClasses, model.numFeatures, model.getModelType(), model.getSmoothing()) == (2, 4, kind, 1)
        assert "guess" in model.transform(rows).columns
        one = Vectors.sparse(4, [0], [1])
        return model.theta.toArray(), model.sigma.toArray(), model.predict(one), model.pi, model.predictProbability(one)

    ours, theirs = script(spark_nb), script(classification)
    for found, expected, tolerance in zip(ours, theirs, [1e-9, 1e-8, 0, 0.01, 0.01], strict=True):  # MLlib smooths pi
        assert_allclose(found, expected, atol=tolerance)


@pytest.mark.parametrize(("kind", "scans"), [(CrossValidator, 3 + 1), (TrainValidationSplit, 1 + 1)])
def test_a_grid_costs_one_scan_a_fold(rows, monkeypatch, kind, scans):
    calls, count = [], aggregate
    monkeypatch.setattr("spark_nb.spark.training.fit.aggregate", lambda *args: calls.append(1) or count(*args))
    estimator = spark_nb.NaiveBayes(labelCol="y", featuresCol="x")
    grid = ParamGridBuilder().addGrid(estimator.smoothing, [1e4, 0.1, 300.0]).build()
    evaluator = MulticlassClassificationEvaluator(labelCol="y", metricName="logLoss")
    best = (
        kind(estimator=estimator, estimatorParamMaps=grid, evaluator=evaluator, parallelism=3, seed=1)
        .fit(rows)
        .bestModel
    )
    assert (len(calls), best.getSmoothing()) == (scans, 0.1)
    area = BinaryClassificationEvaluator(labelCol="y").evaluate(best.transform(rows))
    assert area == pytest.approx(best.evaluate(rows)["roc_auc"])


def test_a_fold_that_lacks_a_class_keeps_each_label_at_its_index(spark, tmp_path):
    rows = spark.createDataFrame(
        [("a", "x"), ("a", "x"), ("a", "x"), ("b", "y"), ("b", "y"), ("c", "z")], ["name", "t"]
    )
    indexed = StringIndexer(inputCol="name", outputCol="label").fit(rows).transform(rows)
    estimator, last = spark_nb.NaiveBayes(textCols=["t"]), indexed.where("name = 'c'")
    gap = indexed.where("name != 'b'").withMetadata("label", {})
    _, model = next(estimator.fitMultiple(gap, [{}]))
    assert model.classes == [0, 1, 2]
    assert probabilities(model.transform(last))[0, 1] == 0
    estimator.fit(indexed.where("name != 'c'")).save(tmp_path / "model")
    assert probabilities(spark_nb.NaiveBayesModel.load(tmp_path / "model").transform(last))[0, 2] == 0


@pytest.mark.parametrize("settings", [{}, {"thresholds": [1, 1, 1]}])
def test_every_vector_and_matrix_has_the_padding_and_keeps_it(spark, settings):
    def frame(*labels):
        return spark.createDataFrame([(k, Vectors.dense(3 - k, k)) for k in labels], ["label", "features"])

    estimator, one = spark_nb.NaiveBayes(**settings), Vectors.dense(0, 2)
    _, model = next(estimator.fitMultiple(frame(0.0, 2.0), [{}]))
    merged = spark_nb.NaiveBayes().fit(frame(0.0, 2.0)).merge(model)
    models = model, model.update(frame(2.0)), merged, model.update(frame(1.0))
    sizes = [(each.numClasses, len(each.pi), each.theta.numRows, len(each.predictProbability(one))) for each in models]
    assert sizes == [(3, 3, 3, 3)] * 4, sizes
    for each in models:
        assert len(each.predictRaw(one)) == 3
        assert_allclose(
            each.predictProbability(one),
            probabilities(each.transform(spark.createDataFrame([(one,)], ["features"])))[0],
        )
    assert (np.exp(model.pi.toArray()).tolist(), model.predict(one)) == ([0.5, 0, 0.5], 2)
