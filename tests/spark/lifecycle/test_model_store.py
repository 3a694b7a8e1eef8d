import pytest

from spark_nb import ModelStore, ModelWarning, NaiveBayes, NaiveBayesModel, VersionRefused
from tests.helpers import TICKETS


def test_the_gate_staging_and_retention_in_python(spark, tmp_path):
    train, test = (spark.read.parquet(str(TICKETS)).where(f"split = '{split}'") for split in ("train", "test"))
    good = NaiveBayes(labelCol="team", textCols=["subject"]).fit(train)
    poor = NaiveBayes(labelCol="team", categoricalCols=["channel"]).fit(train)
    store, gate = ModelStore(tmp_path / "m"), {"validate_on": test, "max_regression": {"recall:technical": 0.01}}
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
