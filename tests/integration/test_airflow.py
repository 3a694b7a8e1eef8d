"""Real Airflow, in an environment of its own, runs both DAGs."""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import ROOT, TICKET_SETTINGS, TICKETS, assert_same_stats, learn

RUN = """
import json, sys
from datetime import datetime, timedelta
import airflow_dags

for name, day in zip(sys.argv[1::2], sys.argv[2::2]):
    dag = getattr(airflow_dags, name)
    for task in dag.tasks:
        task.retry_delay = timedelta(0)
    run = dag.test(logical_date=datetime.fromisoformat(f"{day}T02:00:00+00:00"))
    tries = {task.task_id: [task.state, task.try_number] for task in run.get_task_instances() if task.task_id != "done"}
    print("OUTCOME", json.dumps([getattr(run.state, "value", run.state), tries]), flush=True)
"""
ZONES = """
from datetime import datetime
from types import SimpleNamespace
import airflow_dags

assert airflow_dags.update_dag.get_task("update").conf == {"spark.sql.session.timeZone": "UTC"}
airflow_dags.TIME_ZONE, time = "Asia/Tokyo", datetime.fromisoformat("2026-01-29T17:00:00+00:00")
assert airflow_dags.day_of(SimpleNamespace(logical_date=time)) == "2026-01-30"
assert airflow_dags.day_of(SimpleNamespace(logical_date=None, run_after=time)) == "2026-01-29"
"""
# The first scoring does all its work and then reports a failure, which is the hardest case for a retry.
SUBMIT = """#!/bin/sh
{real} "$@" || exit
case "$*" in *score.py*) mkdir {folder}/failed 2>/dev/null && exit 1;; esac
exit 0
"""


def test_a_retry_a_refused_model_a_missed_day_and_a_backfill(fetched, cold, tmp_path):
    table, binaries = pq.read_table(TICKETS), fetched(".venv-airflow/bin")
    train = table.filter(pc.equal(table["split"], "train"))
    days = [train.filter(pc.equal(train["day"].cast("string"), f"2026-01-{day}")) for day in (29, 30, 31)]
    pq.write_table(table.filter(pc.equal(table["split"], "test")).drop_columns("day"), tmp_path / "held_out.parquet")
    for folder in ("labelled", "bin", "dags"):
        (tmp_path / folder).mkdir()
    pq.write_table(days[0], tmp_path / "labelled" / "first.parquet")
    (tmp_path / "dags" / "airflow_dags.py").write_bytes((ROOT / "jobs" / "airflow_dags.py").read_bytes())
    (tmp_path / "job.toml").write_text("\n".join(f"{key} = {json.dumps(v)}" for key, v in TICKET_SETTINGS.items()))
    submit = tmp_path / "bin" / "spark-submit"
    submit.write_text(SUBMIT.format(real=Path(sys.executable).with_name("spark-submit"), folder=tmp_path))
    submit.chmod(0o755)
    variable = {"jobs": ROOT / "jobs", "zip": fetched("dist/spark_nb.zip"), "config": tmp_path / "job.toml"}
    variable |= {"input": TICKETS, "validation": tmp_path / "held_out.parquet", "keep_versions": 1}
    variable |= {name: tmp_path / name for name in ("labelled", "model", "output")}
    environment = cold | {
        "PATH": f"{submit.parent}:{cold['PATH']}",
        "PYTHONPATH": str(tmp_path / "dags"),
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local[2]"}),
        "AIRFLOW_VAR_SPARK_NB": json.dumps(variable, default=str),
    }

    def airflow(program, *argv):
        done = subprocess.run(
            [binaries / program, *argv], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        (tmp_path / "log").write_text(done.stdout + done.stderr)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return [json.loads(line.partition("OUTCOME ")[2]) for line in done.stdout.splitlines() if "OUTCOME " in line]

    airflow("airflow", "db", "migrate")
    trained = airflow("python", "-c", RUN, "train_dag", "2026-01-29")
    assert trained == [["success", {"train": ["success", 1], "score": ["success", 2]}]]
    bad = pa.concat_tables([days[1]] * 50)
    bad = bad.set_column(bad.column_names.index("team"), "team", [["technical"] * len(bad)])
    pq.write_table(bad, tmp_path / "labelled" / "second.parquet")
    refused = airflow("python", "-c", RUN, "update_dag", "2026-01-30")
    assert refused == [["failed", {"update": ["failed", 1], "score": ["success", 1]}]]
    pq.write_table(days[1], tmp_path / "labelled" / "second.parquet")
    pq.write_table(days[2], tmp_path / "labelled" / "third.parquet")
    updated = airflow("python", "-c", RUN, "update_dag", "2026-01-31", "update_dag", "2026-01-29")
    assert updated == [["success", {"update": ["success", 1], "score": ["success", 1]}]] * 2
    store = Store(LocalFiles(), str(tmp_path / "model"))
    assert ([entry.action for entry in store.history()], len(store.names())) == (["train", "update"], 1)
    assert_same_stats(store.open().stats("statistics"), learn(*days, **TICKET_SETTINGS).stats, exactly=True)
    assert sorted(pq.read_table(tmp_path / "output")["id"].to_pylist()) == sorted(table["id"].to_pylist())
    airflow("python", "-c", ZONES)
