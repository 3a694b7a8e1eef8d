"""Examples with known answers, through the whole Spark pipeline."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from spark_nb import NaiveBayes
from spark_nb.core.stats import Tally
from spark_nb.spark.compat import collected
from tests.helpers import frame_of, probabilities


def messages(spark, spam, ham):
    rows = [(text, "spam") for text in spam] + [(text, "ham") for text in ham]
    return NaiveBayes(textCols=["text"]).fit(spark.createDataFrame(rows, "text string, label string"))


def score_texts(spark, model, *texts):
    return probabilities(model.transform(spark.createDataFrame([(text,) for text in texts], "text string")))


def joint_scores(model, rows):
    table = model._state.classifier
    return table.joint_log_likelihood(table.encode(rows, Tally()), len(rows))[0]


def test_six_messages_and_underflow(spark):
    spam = ["win money now", "cheap money offer", "win big prize money"]
    model = messages(spark, spam, ["meeting at noon", "project meeting notes", "lunch meeting notes"])
    found = score_texts(spark, model, "cheap prize money", "money notes win " * 100, "money notes " * 500_000)
    assert len(model._state.classifier.groups[0].table.terms) == 13
    assert found[0, 1] == pytest.approx(0.933344, abs=5e-7)
    assert np.isfinite(found).all()
    assert_allclose(found.sum(axis=1), 1)


def test_four_messages(spark):
    model = messages(spark, ["free money prize", "free prize prize"], ["meeting report hello", "meeting report"])
    joint = joint_scores(model, pa.table({"text": ["free prize meeting"]}))
    assert joint[0] == pytest.approx([-6.788, -5.663], abs=5e-4)
    assert score_texts(spark, model, "free prize meeting")[0, 1] == pytest.approx(0.754963, abs=5e-7)


def test_base_rate(spark):
    rows = [(i < 99, "sick") for i in range(100)] + [(i < 5, "healthy") for i in range(100)]
    frame = spark.createDataFrame(rows, "positive boolean, label string")
    model = NaiveBayes(categoricalCols=["positive"], smoothing=0).fit(frame)
    for prior, expected in [(0.01, 0.1667), (0.05, 0.5103), (0.20, 0.8319)]:
        scored = model.transform(frame.limit(1), {model.priors: {"sick": prior, "healthy": 1 - prior}})
        assert probabilities(scored)[0, 1] == pytest.approx(expected, abs=5e-5)


def test_watermelon(spark, datasets):
    frame = spark.read.parquet(str(datasets / "watermelon.parquet"))
    categories, numbers = ["色泽", "根蒂", "敲声", "纹理", "脐部", "触感"], ["密度", "含糖率"]
    estimator = NaiveBayes(labelCol="好瓜", categoricalCols=categories, gaussianCols=numbers, variance="sample")
    model, first = estimator.fit(frame, {estimator.smoothing: 0}), collected(frame.limit(1))

    def factor(model, **cells):
        row = pa.table({name: pa.array([cells.get(name)], first[name].type) for name in categories + numbers})
        return np.exp(joint_scores(model, row)[0] - model._state.classifier.log_prior)

    assert model.classes == ["否", "是"]
    factors = np.array([factor(model, **{name: first[name][0].as_py()}) for name in categories + numbers])
    assert factors[:6] * [9, 8] == pytest.approx(np.array([[3, 3], [3, 5], [4, 6], [2, 7], [2, 5], [6, 6]]))
    assert factors[6:] == pytest.approx(np.array([[1.203, 1.959], [0.066, 0.788]]), abs=5e-4)
    assert np.exp(joint_scores(model, first)[0]) == pytest.approx([6.85842e-5, 0.0523787], rel=2e-6)
    assert probabilities(model.transform(frame.limit(1)))[0, 1] == pytest.approx(0.0523787 / (0.0523787 + 6.85842e-5))

    laplace = estimator.fit(frame, {estimator.priorSmoothing: 1})
    assert np.exp(laplace._state.classifier.log_prior[1]) == pytest.approx(9 / 19)
    assert factor(laplace, 色泽="青绿") == pytest.approx([4 / 12, 4 / 11])
    assert factor(laplace, 敲声="清脆")[1] == pytest.approx(1 / 11)


@pytest.mark.parametrize(
    ("floor", "unit", "accuracy"), [("widest", 1, 0.9123), ("column", 1, 0.8947), ("column", 1e6, 0.8947)]
)
def test_breast_cancer(spark, floor, unit, accuracy):
    x, y = load_breast_cancer(return_X_y=True)
    x[:, 3] *= unit
    x_train, x_test, y_train, y_test = train_test_split(x, 1 - y, test_size=0.3, random_state=0, stratify=1 - y)
    train, test = (
        frame_of(spark, pa.table({"features": x.tolist(), "label": y}))
        for x, y in [(x_train, y_train), (x_test, y_test)]
    )
    model = NaiveBayes(modelType="gaussian", varianceFloor=floor).fit(train)
    assert np.exp(model._state.classifier.log_prior) == pytest.approx([0.6281, 0.3719], abs=5e-5)
    assert model.evaluate(test)["accuracy"] == pytest.approx(accuracy, abs=5e-5)


def test_poisson(spark):
    model = NaiveBayes(poissonCols=["n"]).fit(
        spark.createDataFrame(zip([1, 2, 4, 5], "aabb", strict=True), ["n", "label"])
    )
    assert model._state.classifier.groups[0].table.rate.ravel() == pytest.approx([2, 5])
    assert probabilities(model.transform(spark.createDataFrame([(3,)], ["n"])))[0, 0] == pytest.approx(
        0.562454, abs=5e-7
    )
