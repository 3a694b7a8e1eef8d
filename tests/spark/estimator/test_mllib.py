"""Agreement with MLlib, and life among pyspark.ml's other parts."""

import numpy as np
import pytest
from chispa import assert_column_equality, assert_df_equality
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline, PipelineModel, classification
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import Tokenizer
from pyspark.ml.linalg import Vectors
from sklearn.metrics import roc_auc_score

import spark_nb
from spark_nb import InputError, NaiveBayes, NaiveBayesModel
from spark_nb.spark.compat import collected
from tests.helpers import MESSAGES, probabilities


@pytest.fixture(scope="module")
def messages(spark):
    return spark.read.parquet(str(MESSAGES))


@pytest.fixture(scope="module")
def model(messages):
    return NaiveBayes(textCols=["text"]).fit(messages)


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli", "complement", "gaussian"])
@pytest.mark.classic
def test_probabilities_agree_with_mllib(spark, kind):
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 150)
    x = random.poisson(0.6 + labels[:, None] * [0.5, 0, 0.2, 0.1]) * 1.0
    x = np.minimum(x, 1) if kind == "bernoulli" else x + np.array([0, 1, 0, 0])
    vectors = [
        Vectors.dense(r) if i % 2 else Vectors.sparse(4, {j: v for j, v in enumerate(r) if v}) for i, r in enumerate(x)
    ]
    weights = np.ones(150) if kind == "gaussian" else random.random(150) + 0.5
    frame = spark.createDataFrame(
        zip(vectors, labels.tolist(), weights.tolist(), strict=True), ["features", "label", "w"]
    )
    shared = {"modelType": kind, "weightCol": "w", "thresholds": [0.3, 0.3, 0.4]}
    ours = {"varianceFloor": "widest"} if kind == "gaussian" else {"smoothing": 0.5, "priorSmoothing": 0.5}
    expected = classification.NaiveBayes(**shared, smoothing=0.5).fit(frame).transform(frame).cache()
    found = NaiveBayes(**shared, **ours).fit(frame).transform(frame).cache()
    assert_allclose(probabilities(found), probabilities(expected), rtol=0, atol=1e-9)
    assert_df_equality(
        found.select("prediction"), expected.select("prediction"), ignore_nullable=True, ignore_metadata=True
    )


@pytest.mark.parametrize(
    ("dtype", "labels", "predictions"),
    [
        ("int", [1, 2], [1.0, 2.0]),
        ("float", [-3.0, 7.0], [-3.0, 7.0]),
        ("bigint", [5, 2**60 + 1], [0.0, 1.0]),
        ("boolean", [False, True], [0.0, 1.0]),
    ],
)
def test_labels_keep_their_type_and_value(spark, dtype, labels, predictions):
    frame = spark.createDataFrame(
        zip("ab", labels, predictions, strict=True), f"t string, label {dtype}, wanted double"
    )
    scored = NaiveBayes(textCols=["t"]).fit(frame).transform(frame).cache()
    assert scored.schema["predictedLabel"].dataType == frame.schema["label"].dataType
    assert_column_equality(scored, "predictedLabel", "label")
    assert_column_equality(scored, "prediction", "wanted")


@pytest.mark.classic
def test_the_binary_evaluator_ranks_by_the_odds(messages, model):
    scored = model.transform(messages.selectExpr("text", "double(label = 'spam') AS label")).cache()
    expected = roc_auc_score([row.label for row in scored.collect()], probabilities(scored)[:, 1])
    assert BinaryClassificationEvaluator(numBins=0).evaluate(scored) == pytest.approx(expected, abs=1e-4)


def test_saving_never_deletes(messages, model, tmp_path):
    path = str(tmp_path / "model")
    model.save(path)
    first = spark_nb.load(path).model_id
    with pytest.raises(InputError, match="already exists"):
        model.save(path)
    model.copy({model.priors: "uniform"}).write().overwrite().save(path)
    assert NaiveBayesModel.load(path).getPriors() == "uniform"
    expected = probabilities(model.transform(messages))
    assert_allclose(probabilities(NaiveBayesModel.load(path, first).transform(messages)), expected, rtol=1e-12)
    assert_allclose(spark_nb.load(path, first).predict_proba(collected(messages)), expected, rtol=1e-12)


@pytest.mark.classic
def test_a_pipeline_saves_and_loads(messages, tmp_path):
    stages = [Tokenizer(inputCol="text", outputCol="words"), NaiveBayes(textCols=["words"], predictedLabelCol="guess")]
    fitted = Pipeline(stages=stages).fit(messages)
    fitted.save(str(tmp_path / "pipeline"))
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    assert_df_equality(*(one.transform(messages).select("id", "guess") for one in (loaded, fitted)))


def test_a_parameter_set_on_the_model_takes_effect_or_is_refused(messages, model):
    refit = NaiveBayes(textCols=["text"], smoothing=0.1, modelType="bernoulli", minDF=30).fit(messages)
    changed = model.transform(messages, {model.smoothing: 0.1, model.modelType: "bernoulli", model.minDF: 30})
    assert_allclose(probabilities(changed), probabilities(refit.transform(messages)), rtol=1e-9)
    with pytest.raises(InputError, match=r"ngrams.*train a new model"):
        model.transform(messages, {model.ngrams: 2})


def test_mistakes_are_refused_before_any_scan(messages, model):
    with pytest.raises(InputError, match="did you mean 'textCols'"):
        NaiveBayes(textCol=["text"])
    with pytest.raises(InputError, match="no column 'txt'; did you mean 'text'"):
        NaiveBayes(textCols=["txt"]).fit(messages)
    with pytest.raises(InputError, match="'text' is string, but gaussianCols"):
        NaiveBayes(gaussianCols=["text"]).fit(messages)
    with pytest.raises(InputError, match="already a column 'prediction'"):
        model.transform(messages.selectExpr("text", "1 AS Prediction"))
