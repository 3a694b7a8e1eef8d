"""A model from any Spark scores the same on every other. `make test-compat` gives them one folder to meet in."""

import os
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.testing import assert_allclose

import spark_nb
from spark_nb.spark.compat import is_connect
from tests.helpers import ROOT, TICKET_FLAGS, TICKETS, assert_same_scores, probabilities


def test_the_commands_and_every_model_in_the_exchange(nb, spark, tmp_path):
    exchange = Path(os.environ.get("SPARK_NB_TEST_EXCHANGE", tmp_path / "exchange"))
    ours, table = exchange / f"{spark.version}-{is_connect(spark)}", pq.read_table(TICKETS)
    shared = ["--input", TICKETS, "--model", ours]
    more = ["--categorical", "day", "earlier_contacts", "--ngrams", "2", "--min-df", "2", "--calibrate"]
    nb.ok("train", *shared, *TICKET_FLAGS, *more, "--where", "id < 900")
    nb.ok("update", *shared, "--where", "id >= 900", "--batch-id", "rest")
    nb.ok("score", *shared, "--output", tmp_path / "out", "--explain", "2")
    scored, local = pq.read_table(tmp_path / "out").sort_by("id"), spark_nb.load(ours)
    assert_allclose(
        [dict(row)["billing"] for row in scored["probabilities"].to_pylist()], local.predict_proba(table)[:, 0], 1e-12
    )
    assert scored["explanation"].to_pylist() == local.explain(table, 2)
    assert nb.ok("evaluate", *shared)["accuracy"] == np.mean(local.predict(table) == table["team"].to_numpy())

    for path in [*exchange.iterdir(), *(ROOT / "tests" / "models").glob("format-*/model")]:
        model = spark_nb.NaiveBayesModel.load(path)
        found = probabilities(model.transform(spark.read.parquet(str(TICKETS))))
        assert_allclose(found, spark_nb.load(path).predict_proba(table), rtol=1e-12)
        if path.parent == exchange:
            assert_same_scores(spark_nb.load(path), local, table)
    model.save(tmp_path / "saved")
    assert_same_scores(spark_nb.load(tmp_path / "saved"), spark_nb.load(path), table)
