"""Evaluation on Spark: several models in one scan, weights and segments."""

import re
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_nb.core.evaluation.metrics import Evaluation
from spark_nb.spark.scoring.evaluate import evaluate_models
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import TICKET_SETTINGS, TICKETS, learn


def test_models_with_different_columns_share_one_scan(spark):
    table = pq.read_table(TICKETS)
    settings = [{"label": "team", "gaussian": ["order_value"]}, TICKET_SETTINGS]
    models = [learn(table, **one).classifier for one in settings]
    for model, found in zip(models, evaluate_models(models, spark.read.parquet(str(TICKETS))), strict=True):
        expected = Evaluation()
        expected.add(table, model)
        for key in ("accuracy", "log_loss", "rows_evaluated"):
            assert found.to_report(model)[key] == pytest.approx(expected.to_report(model)[key])


@pytest.mark.usefixtures("spark")
def test_the_command_weighs_rows_and_gives_segments(nb, tmp_path):
    four = {"t": ["cheap prize", "win prize", "team lunch", "lunch notes"], "label": ["spam", "spam", "ham", "ham"]}
    Store(LocalFiles(), str(tmp_path / "m")).add(learn(four, text=["t"]), "train")
    rows = {"t": ["prize " * 15, "prize " * 14, "lunch"], "label": ["spam", "ham", "ham"]}
    pq.write_table(pa.table(rows | {"w": [1, 3, 4], "day": [date(2026, 1, 1)] * 2 + [None]}), tmp_path / "in")
    command = ["evaluate", "--input", tmp_path / "in", "--model", tmp_path / "m"]
    outcome = nb.run(*command, "--weight", "w", "--by", "day")
    assert (outcome.report["accuracy"], outcome.report["baseline_accuracy"]) == (5 / 8, 7 / 8)
    assert {day: one["accuracy"] for day, one in outcome.report["segments"].items()} == {"2026-01-01": 1 / 4, "null": 1}
    assert "0.8750, by always predicting ham" in outcome.out

    printed = re.search(r"--thresholds \S+", outcome.out)[0].split()
    by_label = nb.ok(*command, *printed, "--by", "label")["segments"]
    assert {label: one["accuracy"] for label, one in by_label.items()} == {"ham": 1, "spam": 1}
    assert "needs a column" in nb.refused(*command, "--weight")
    assert "did you mean 'day'" in nb.refused(*command, "--by", "dya")
