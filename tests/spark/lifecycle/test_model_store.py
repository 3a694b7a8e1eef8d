import warnings

import pytest

from spark_nb import InputError, ModelStore, ModelWarning, NaiveBayes, NaiveBayesModel, VersionRefused
from tests.helpers import TICKETS


def test_the_gate_staging_and_retention_in_python(spark, tmp_path):
    train, test = (spark.read.parquet(str(TICKETS)).where(f"split = '{split}'") for split in ("train", "test"))
    good = NaiveBayes(labelCol="team", textCols=["subject"]).fit(train)
    poor = NaiveBayes(labelCol="team", categoricalCols=["channel"]).fit(train)
    store, gate = ModelStore(tmp_path / "m"), {"validate_on": test, "max_regression": {"recall:technical": 0.01}}
    with pytest.raises(InputError, match="trained on this DataFrame"):
        store.publish(good, validate_on=spark.read.parquet(str(TICKETS)).where("split = 'train'"))
    first = store.publish(good.copy({good.minConfidence: 0.6}), **gate)
    with pytest.raises(VersionRefused, match="recall of 'technical'") as refusal:
        store.publish(poor, **gate)
    assert refusal.value.report["current_validation"]["accuracy"] == first["validation"]["accuracy"]
    staged = store.publish(good, stage=True, keep_versions=1)["model_id"]
    assert store.history()["current"] == first["model_id"]
    store.promote(staged)
    assert NaiveBayesModel.load(tmp_path / "m").getOrDefault("minConfidence") == 0.6
    with pytest.warns(ModelWarning, match="minConfidence"):
        poor.write().overwrite().save(tmp_path / "m")
    assert store.prune(2)["removed"] == [first["model_id"]]
    assert store.rollback()["model_id"] == staged


def test_a_target_precision_holds_after_an_update_or_is_pointed_out(spark):
    def rows(start, end, fraud):
        labelled = spark.range(start, end, numPartitions=2).selectExpr("id", f"int(rand({start}) < {fraud}) AS label")
        return labelled.selectExpr("label", f"randn({end}) + 2 * label AS x")

    estimator = NaiveBayes(gaussianCols=["x"], priors="uniform", targetPrecision={1: 0.9})
    model = estimator.fit(rows(0, 1000, 0.5))
    with warnings.catch_warnings(action="error", category=ModelWarning):
        updated = model.update(rows(1000, 20_000, 0.1))
    assert updated.evaluate(rows(20_000, 60_000, 0.12))["per_class"][1]["precision"] == pytest.approx(0.9, abs=0.04)
    with pytest.warns(ModelWarning, match="fitted to an earlier version"):
        small = model.update(rows(1000, 1010, 0.5))
    with pytest.warns(ModelWarning, match="fitted to an earlier version"):
        small.merge(estimator.fit(rows(2000, 3000, 0.5)))
