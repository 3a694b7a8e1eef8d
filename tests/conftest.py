import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, settings

from spark_nb.app import cli
from spark_nb.app.java import use_suitable_java
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.connect_server import connect_server
from tests.helpers import TICKET_SETTINGS, TICKETS, lacking, learn

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
# The tests' jobs are tiny, so the JVM's optimising compiler would cost more time than it saves.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC")


@pytest.fixture(scope="session")
def datasets():
    folder = os.environ.get("SPARK_NB_DATASETS")
    if not folder or not Path(folder).is_dir():
        lacking("SPARK_NB_DATASETS does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def spark_settings():
    return {}


@pytest.fixture(scope="session")
def spark(tmp_path_factory, spark_settings):
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.memory": "2g",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with ExitStack() as stack:
        if python := os.environ.get("SPARK_NB_TEST_CONNECT"):
            builder = SparkSession.builder.remote(
                stack.enter_context(connect_server(python, settings | spark_settings))
            )
        else:
            use_suitable_java()
            builder = SparkSession.builder.config(map=settings | spark_settings).master("local[2]")
        session = builder.getOrCreate()
        yield session
        session.stop()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str
    report: dict


class Commands:
    """Runs a command in this process, where it uses the tests' Spark session if there is one."""

    def __init__(self, capsys, folder):
        self._capsys, self._report = capsys, folder / "report.json"

    def run(self, *argv):
        self._report.unlink(missing_ok=True)
        self._capsys.readouterr()
        status = cli.main([*map(str, argv), *(["--report", str(self._report)] if "--report" not in argv else [])])
        report = json.loads(self._report.read_text()) if self._report.exists() else {}
        return Outcome(status, *self._capsys.readouterr(), report)

    def ok(self, *argv):
        outcome = self.run(*argv)
        assert outcome.status == 0, outcome.err
        return outcome.report

    def refused(self, *argv):
        """The error line, which must be the last one, with status 2 and no stack trace."""
        outcome = self.run(*argv)
        assert outcome.status == 2, outcome.err
        assert "Traceback" not in outcome.err
        last = outcome.err.splitlines()[-1]
        assert last.startswith("error: ")
        return last


@pytest.fixture
def nb(capsys, tmp_path_factory):
    return Commands(capsys, tmp_path_factory.mktemp("report"))


@pytest.fixture
def model(tmp_path):
    """A stored model of the sample tickets."""
    Store(LocalFiles(), str(tmp_path / "model")).add(learn(pq.read_table(TICKETS), **TICKET_SETTINGS), "train")
    return tmp_path / "model"
