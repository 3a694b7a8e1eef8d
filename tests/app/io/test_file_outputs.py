"""What --report may replace, and what would be lost with a cluster's driver. None of it needs Spark."""

import json
import os
import shutil

import pytest

from spark_nb.app import session
from spark_nb.app.io import driver_disk
from spark_nb.errors import InputError
from tests.helpers import TICKET_FLAGS, TICKETS

CLUSTER = {"spark.submit.deployMode": "cluster"}


@pytest.fixture(autouse=True)
def no_spark(monkeypatch):
    monkeypatch.setattr(session, "session", lambda *_: pytest.fail("Spark was started"))
    for name in ("SPARK_HOME", "SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("content", [b"my thesis", b'{"command": "make"}', b'{"command": 1}\n{"command": 2}', b"{\xff"])
def test_the_report_replaces_no_other_file(nb, model, tmp_path, content):
    (report := tmp_path / "run.json").write_bytes(content)
    assert "is not a run report" in nb.refused("inspect", "--model", model, "--report", report)
    assert report.read_bytes() == content


def test_the_report_replaces_an_empty_file_and_an_earlier_report(nb, model, tmp_path):
    (report := tmp_path / "run.json").touch()
    for _ in range(2):
        nb.ok("inspect", "--model", model, "--report", report)
        assert json.loads(report.read_text())["command"] == "inspect"


def test_the_report_does_not_enter_the_log_of_another_model(nb, model, tmp_path):
    other, name = shutil.copytree(model, tmp_path / "other"), "log/1767225600.json"
    assert "that model's log" in nb.refused("inspect", "--model", model, "--report", other / name)
    assert nb.ok("inspect", "--model", other)["model_id"]
    nb.ok("inspect", "--model", model, "--report", tmp_path / name)


@pytest.mark.parametrize("report", ["file/run.json", "pipe", "x" * 300])
def test_a_report_that_cannot_be_written_is_found_before_the_work(nb, tmp_path, report):
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "pipe")
    train = ["train", "--input", TICKETS, *TICKET_FLAGS, "--model", tmp_path / "m"]
    assert "cannot be written" in nb.refused(*train, "--report", tmp_path / report)
    assert sorted(os.listdir(tmp_path)) == ["file", "pipe"]


@pytest.mark.parametrize("conf", ["spark.submit.deployMode=cluster", "spark.kubernetes.submitInDriver=true"])
def test_in_cluster_mode_nothing_is_written_to_the_disk_of_the_driver(nb, model, tmp_path, conf):
    train = ["train", "--input", TICKETS, *TICKET_FLAGS, "--model", f"file://{tmp_path}/m", "--conf", conf]
    assert f"--model {tmp_path}/m would be lost" in nb.refused(*train)
    inspect = ["inspect", "--model", model, "--conf", conf, "--report", tmp_path / "reports" / "run.json"]
    assert "run.json would be lost" in nb.refused(*inspect)
    nb.ok(*inspect, "--conf", f"spark.spark_nb.sharedPaths={tmp_path}/reports")  # the model is only read


def test_a_shared_mount_outlives_the_driver(tmp_path, monkeypatch):
    mounts = ["overlay / overlay rw", r"nas:/x /mnt/our\040nas nfs4 rw", "b /mnt/gcs fuse.gcsfuse rw"]
    (tmp_path / "mounts").write_text("\n".join([*mounts, "t /mnt/gcs/tmp tmpfs rw"]))
    monkeypatch.setattr(driver_disk, "_MOUNTS", tmp_path / "mounts")
    conf = CLUSTER | {"spark.kubernetes.driver.volumes.persistentVolumeClaim.data.mount.path": "/data"}
    for path in ("/mnt/our nas/m", "/mnt/gcs/m", "/data/m"):
        driver_disk.check_outlives_driver("--model", path, conf)
    for path in ("/mnt/gcs/tmp/m", "/mnt/gcs2/m", "/database/m"):
        with pytest.raises(InputError, match="would be lost"):
            driver_disk.check_outlives_driver("--model", path, conf)
