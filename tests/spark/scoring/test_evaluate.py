"""Evaluation on Spark: several models in one scan, weights and segments."""

import pyarrow.parquet as pq
import pytest

from spark_nb.core.evaluation.metrics import Evaluation
from spark_nb.spark.scoring.evaluate import evaluate_models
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
