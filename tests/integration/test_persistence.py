"""A saved pipeline in a new process, and in MLflow."""

import json
import sys

from chispa import assert_df_equality
from pyspark.ml import Pipeline
from pyspark.ml.feature import Tokenizer

from spark_nb import NaiveBayes
from tests.helpers import TICKETS

LOAD = """
import json, sys
from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
scored = PipelineModel.load(sys.argv[1] + "/saved").transform(spark.read.parquet(sys.argv[2]))
open(sys.argv[1] + "/found.json", "w").write(json.dumps([row.guess for row in scored.collect()]))
"""


def fitted(rows):
    estimator = NaiveBayes(labelCol="team", textCols=["words"], categoricalCols=["channel"], predictedLabelCol="guess")
    return Pipeline(stages=[Tokenizer(inputCol="subject", outputCol="words"), estimator]).fit(rows)


def test_a_pipeline_loads_in_a_new_process(spark, started, cold, tmp_path):
    pipeline = fitted(rows := spark.read.parquet(str(TICKETS)))
    pipeline.save(str(tmp_path / "saved"))
    assert started([sys.executable, "-c", LOAD, tmp_path, TICKETS], env=cold, cwd=tmp_path).wait(200) == 0
    assert json.loads((tmp_path / "found.json").read_text()) == [
        row.guess for row in pipeline.transform(rows).collect()
    ]


def test_mlflow_logs_and_reloads_it(spark, tmp_path, monkeypatch):
    for name in ("MLFLOW_DISABLE_TELEMETRY", "DO_NOT_TRACK", "MLFLOW_ALLOW_FILE_STORE"):
        monkeypatch.setenv(name, "true")
    import mlflow.spark

    mlflow.set_tracking_uri((tmp_path / "runs").as_uri())
    pipeline = fitted(rows := spark.read.parquet(str(TICKETS)))
    with mlflow.start_run():
        logged = mlflow.spark.log_model(pipeline, "model", pip_requirements=["spark-nb"], dfs_tmpdir=str(tmp_path))
    reloaded = mlflow.spark.load_model(logged.model_uri, dfs_tmpdir=str(tmp_path))
    assert_df_equality(reloaded.transform(rows), pipeline.transform(rows))
