"""What a notebook's user meets: completion, help, reprs, and folders that hold something else."""

import doctest
import inspect

import pytest
from pyspark.ml import Pipeline, classification
from pyspark.ml.linalg import Vectors

import spark_nb
from spark_nb import InputError, NaiveBayes, NaiveBayesModel
from tests.helpers import MESSAGES


def test_the_constructor_spells_out_every_parameter():
    estimator = NaiveBayes()
    keywords = {
        name: one for name, one in inspect.signature(NaiveBayes).parameters.items() if one.kind == one.KEYWORD_ONLY
    }
    assert keywords.keys() == {param.name for param in estimator.params if param.name != "parityCols"}
    for name, keyword in keywords.items():
        assert keyword.annotation is not keyword.empty
        assert NaiveBayes(**{name: keyword.default}).getOrDefault(name) == estimator.getOrDefault(name)
        assert f"\n    {name}\n" in NaiveBayes.__doc__
        assert not estimator.isSet(name)


@pytest.mark.classic
def test_mllibs_doctest_fails_only_on_the_documented_differences(spark, tmp_path):
    class Runner(doctest.DocTestRunner):
        def report_failure(self, out, test, example, got):
            failed.append(example.source.strip())

        report_unexpected_exception = report_failure

    names = {"spark": spark, "sc": spark.sparkContext, "temp_path": str(tmp_path), "NaiveBayesModel": NaiveBayesModel}
    failed, names["NaiveBayes"] = [], NaiveBayes
    test = doctest.DocTestParser().get_doctest(classification.NaiveBayes.__doc__, names, "NaiveBayes", None, 0)
    Runner(optionflags=doctest.ELLIPSIS).run(test)
    prior = ["model.pi", "model.predictProbability(test0.head().features)", "result.probability"]
    centred = ["model.predictRaw(test0.head().features)", "result.rawPrediction"]
    assert sorted(failed) == sorted([*prior, *centred, "model4.sigma"])  # the last has a class of one row


@pytest.mark.classic
def test_another_kind_of_folder_is_named(spark, nb, tmp_path):
    rows = spark.createDataFrame([(0.0, Vectors.dense(2, 0)), (1.0, Vectors.dense(0, 3))], ["label", "features"])
    classification.NaiveBayes().fit(rows).save(str(tmp_path / "mllib"))
    Pipeline(stages=[NaiveBayes()]).fit(rows).save(str(tmp_path / "pipeline"))
    for load in (spark_nb.load, NaiveBayesModel.load, NaiveBayes.load):
        with pytest.raises(InputError, match=r"MLlib's NaiveBayesModel.*train again"):
            load(str(tmp_path / "mllib"))
        with pytest.raises(InputError, match=r"PipelineModel\.load") as refusal:
            load(str(tmp_path / "pipeline"))
    assert spark_nb.load(str(refusal.value).split()[-1]).classes == [0, 1]
    assert "PipelineModel" in nb.refused("inspect", "--model", tmp_path / "pipeline")


def test_tuning_chooses_the_columns_and_fits_a_threshold(spark):
    messages = spark.read.parquet(str(MESSAGES))
    train, test = messages.where("hash(id) % 2 = 0"), messages.where("hash(id) % 2 != 0")
    model = NaiveBayes(tune=True, targetPrecision={"spam": 0.9}).fit(train)
    assert (model.inputCols, list(model.getThresholds())) == (["text"], ["spam"])
    with pytest.raises(InputError, match="threshold"):
        model.transform(test, {model.priors: "uniform"})
    fresh = model.recalibrate(test)
    assert fresh.evaluate(test)["per_class"][1]["precision"] >= 0.9
    assert fresh.setThresholds({"spam": 0}).evaluate(test)["per_class"][1]["recall"] == 1
    assert fresh.getTargetPrecision() is None


def test_a_setting_that_would_be_ignored_is_refused_before_any_row_is_read():
    with pytest.raises(InputError, match="give one of them"):
        NaiveBayes(textCols=["t"], thresholds={"spam": 0.5}, targetPrecision={"spam": 0.9}).fit(None)
    with pytest.raises(InputError, match="classify cannot use foldCol"):
        NaiveBayes(textCols=["t"], foldCol="customer").classify(None, None)


def test_a_model_shows_itself_and_its_report(spark, tmp_path):
    rows = spark.createDataFrame([("win", "spam"), ("lunch", "ham"), ("win", "ham")] * 2, ["t", "label"])
    model = NaiveBayes(textCols=["t"]).fit(rows)
    assert repr(model).endswith("labelCol='label', classes=['ham', 'spam'], textCols=['t']")
    assert "lunch" in model._repr_html_()
    assert "Confusion matrix" in model.report(rows).html
    assert "Confusion matrix" not in model.report().html
    model.export(tmp_path / "model.nb")
    assert spark_nb.load(tmp_path / "model.nb").classes == model.classes
