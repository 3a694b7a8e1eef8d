"""The MLflow flavour."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import spark_nb
from tests.helpers import TICKETS, fit

# MLflow's own server code answers a request, in a process that can import neither pyspark nor the checkout.
SERVE = """
import sys
sys.modules["pyspark"] = sys.modules["py4j"] = None
import mlflow.pyfunc
from mlflow.pyfunc.scoring_server import invocations

model = mlflow.pyfunc.load_model(sys.argv[1])
assert sys.modules["spark_nb"].__file__.startswith(sys.argv[1])
print(invocations(sys.argv[2], "application/json", model, model.metadata.get_input_schema()).response)
"""


@pytest.fixture
def mlflow(monkeypatch, tmp_path):
    for name in ("MLFLOW_DISABLE_TELEMETRY", "DO_NOT_TRACK", "MLFLOW_ALLOW_FILE_STORE"):
        monkeypatch.setenv(name, "true")
    import mlflow

    mlflow.set_tracking_uri((tmp_path / "runs").as_uri())
    yield mlflow
    mlflow.set_tracking_uri(None)


def test_a_logged_model_predicts_the_columns_of_score(mlflow, model):
    local, rows = spark_nb.load(model), pd.read_parquet(TICKETS).iloc[5:25]
    with mlflow.start_run() as run:
        logged = spark_nb.mlflow.log_model(local, "tickets", figures={"accuracy": 0.9, "per_class": []})
    facts = mlflow.get_run(run.info.run_id).data
    assert (facts.params["labelCol"], facts.metrics["accuracy"]) == ("team", 0.9)
    loaded = mlflow.pyfunc.load_model(logged.model_uri)
    assert loaded.metadata.get_input_schema().input_names() == local.columns
    scored = loaded.predict(rows)
    assert list(scored) == ["predicted_label", "confidence", "probabilities", "model_id"]
    assert scored.index.equals(rows.index)
    assert scored["predicted_label"].tolist() == local.predict(rows).tolist()
    assert scored["probabilities"].iloc[0] == dict(zip(local.classes, local.predict_proba(rows)[0], strict=True))


@pytest.mark.usefixtures("mlflow")
def test_a_saved_model_serves_with_no_pyspark(tmp_path):
    table = {"t": ["win", "lunch"], "code": [7, 8], "x": [1.0, 1.0], "label": [1, 0]}
    spark_nb.mlflow.save_model(
        fit(table, text=["t"], categorical=["code"], gaussian=["x"], min_confidence=0.6), tmp_path / "m"
    )
    assert "pyspark" not in (tmp_path / "m" / "requirements.txt").read_text()
    rows = [{"t": "win", "code": 7, "x": 5}, {"t": None, "code": None, "x": None}]
    request = json.dumps({"dataframe_records": rows, "params": {"explain": 1}})
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    served = subprocess.run(
        [sys.executable, "-c", SERVE, tmp_path / "m", request], env=environment, cwd=tmp_path, capture_output=True
    )
    assert served.returncode == 0, served.stderr.decode()
    first, second = json.loads(served.stdout)["predictions"]
    assert (first["predicted_label"], second["predicted_label"]) == (1, None)
    assert first["probabilities"] == pytest.approx({"1": 0.8, "0": 0.2})
    assert first["explanation"][-1]["feature"] == "(rest)"
