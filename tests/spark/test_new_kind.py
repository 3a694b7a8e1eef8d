"""A kind of column that is registered from one file works everywhere, with no other change."""

import numpy as np
import pytest

import spark_nb
from spark_nb.core.kinds.base import register
from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import KINDS
from tests.core.toy_kind import ParityKind
from tests.helpers import probabilities


@pytest.fixture(autouse=True)
def parity():
    register(ParityKind())
    yield
    del KINDS["parity"], SETTINGS["parity"]


def test_it_trains_updates_stores_scores_and_explains(spark, nb, tmp_path):
    first = spark.createDataFrame([(1, "a"), (3, "a"), (2, "b")], "n long, label string")
    second = spark.createDataFrame([(5, "a"), (4, "b"), (7, "b")], "n long, label string")
    model = spark_nb.NaiveBayes(parityCols=["n"]).fit(first).update(second)
    assert probabilities(model.transform(first))[0] == pytest.approx([2 / 3, 1 / 3])  # 4/5 against 2/5
    model.save(str(tmp_path / "model"))
    (entry, *_), *_ = spark_nb.load(tmp_path / "model").explain([{"n": 9}], 1)
    assert entry == {"column": "n", "feature": "odd", "contribution": pytest.approx(np.log(2))}
    assert model.sample(20).columns == ["label", "n"]

    first.union(second).write.parquet(str(tmp_path / "rows"))
    common = ["--input", tmp_path / "rows", "--model", tmp_path / "trained"]
    nb.ok("train", *common, "--parity", "n")
    assert nb.ok("score", *common, "--output", tmp_path / "scores", "--explain", 1)["rows_read"] == 6
    assert spark_nb.load(tmp_path / "trained").predict_proba([{"n": 0}])[0] == pytest.approx([1 / 4, 3 / 4])
