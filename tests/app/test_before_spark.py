"""All that the commands do without a JVM."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from spark_nb.app import arguments, session
from spark_nb.app.commands import COMMANDS
from spark_nb.app.redaction import Secrets, hide_uri_passwords
from spark_nb.core.spec import Spec
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from spark_nb.uris import overlap
from tests.helpers import ROOT, TICKETS, learn


@pytest.fixture(autouse=True)
def no_spark(monkeypatch):
    monkeypatch.setattr(session, "session", lambda *_: pytest.fail("Spark was started"))
    for name in ("SPARK_HOME", "SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR"):
        monkeypatch.delenv(name, raising=False)


def test_flags_override_the_config(tmp_path):
    config = tmp_path / "job.toml"
    lines = ['input = "in"', 'model = "m"', 'text = ["a", "b"]', "min_df = 2", "smoothing = 0.5", "allow-empty = true"]
    lines += ['priors = {"x,y" = 0.2, z = 0.8}', "[conf]", "spark.a.b = true", '"spark.c" = 1']
    config.write_text("\r\n".join(lines), "utf-8-sig")
    args = arguments.parse(
        ["train", "--config", str(config), "--text", "c", "--text", "d", "--conf", "spark.c=2"], COMMANDS
    )
    expected = Spec(text=["c", "d"], min_df=2, smoothing=0.5, priors={"x,y": 0.2, "z": 0.8})
    assert Spec(**arguments.given_settings(args)) == expected
    assert (args.conf, args.allow_empty) == ({"spark.a.b": "true", "spark.c": "2"}, True)


@pytest.mark.parametrize("config", sorted((ROOT / "conf").glob("*.toml")), ids=lambda path: path.name)
def test_the_shipped_configs_are_valid(config):
    command = re.search(rf"spark-nb (\w+) --config conf/{config.name}", config.read_text())[1]
    args = arguments.parse([command, "--config", str(config)], COMMANDS)
    assert Spec(**arguments.given_settings(args)).groups
    assert (ROOT / args.input).exists()


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("smothing = 1", "did you mean 'smoothing'"),
        ("smoothing = 'much'", "invalid float value"),
        ("label = ['a', 'b']", "takes one value"),
        ("allow-empty = 'no'", "true or false"),
        ("text = [", "cannot read the config"),
    ],
)
def test_a_bad_config_is_refused(nb, tmp_path, toml, message):
    (tmp_path / "job.toml").write_text(toml)
    assert message in nb.refused(
        "train", "--config", tmp_path / "job.toml", "--input", TICKETS, "--model", tmp_path / "m"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --input {data}", "--model must be given"),
        ("train --input {data} --model {new} --txt subject", "did you mean '--text'"),
        ("train --input {data} --model {new} --text subject --smoothing -1", "--smoothing"),
        ("train --input {data} --model {new} --min-accuracy 0.9", "add --validate-on"),
        ("train --input {new} --model {model}", "does not exist"),
        ("train --input {model}/log --model {model}", "overlaps"),
        ("evaluate --input {data} --model {new}", "there is no model"),
        ("evaluate --input {data} --model {model} --model-version nope", "has no version 'nope'"),
        ("evaluate --input {data} --model {model} --report {data}", "overlaps"),
        ("score --input {data} --model {model} --output {new} --priors billing=1", "leaves out label"),
        ("score --input {data} --model {model} --output {new} --top-k -1", "0 or more"),
        ("score --input {data} --model {model} --output {data} --overwrite", "overlaps"),
        ("score --input {data} --model {model} --output {model}/scores", "overlaps"),
        ("score --input {data} --model {model} --output {model}/.. --overwrite", "overlaps"),
        ("score --input {data} --model {model} --output {link} --overwrite", "overlaps"),
        ("score --input {data} --model {model} --output {full}", "pass --overwrite"),
        ("classify --examples {data} --input {data} --output {new} --target-precision a=0.9", "unknown argument"),
        ("rollback --model {model}", "is the model's first"),
    ],
)
def test_faults_are_found_before_spark_starts(nb, model, tmp_path, line, message):
    (tmp_path / "link").symlink_to(TICKETS.parent)
    LocalFiles().write(str(tmp_path / "full" / "part"), b"")
    indices = {name: tmp_path / name for name in ("new", "link", "full")}
    assert message in nb.refused(*(word.format(data=TICKETS, model=model, **indices) for word in line.split()))


@pytest.mark.parametrize(
    ("written", "read", "expected"),
    [
        ("/a/b", "/a/bc", False),
        ("/a/out", "/a/*", True),
        ("/a/out", "/a/*.parquet", False),
        ("/a/b/c", "/a/{b,x}", True),
    ],
)
def test_overlap(written, read, expected):
    assert overlap(written, read) == expected


def store_trained_on(tmp_path, location):
    state = learn({"t": ["a"], "label": ["x"]}, text=["t"], batches=["1"])
    source = {"location": str(location), "where": None, "contents": "", "batch_col": "day", "batches": ["1"]}
    store = Store(LocalFiles(), str(tmp_path / "m"))
    store.add(replace(state, metadata=state.metadata.noting({"1": 1}, "day", [source])), "train")
    return store.root


def test_batches_are_not_named_by_another_column(nb, tmp_path):
    update = ["update", "--input", TICKETS, "--model", store_trained_on(tmp_path, TICKETS)]
    assert "pass --batch-col day" in nb.refused(*update, "--batch-col", "id")


@pytest.mark.parametrize("trained_on", ["rows/day=1", "rows", "rows/day=*"])
def test_a_sample_spares_the_training_rows(nb, tmp_path, trained_on):
    sample = ["sample", "--rows", 1, "--model", store_trained_on(tmp_path, tmp_path / trained_on), "--overwrite"]
    assert "was trained on" in nb.refused(*sample, "--output", tmp_path / "rows" / "day=1")


def test_only_the_password_of_a_uri_is_hidden():
    assert hide_uri_passwords("s3a://key:hunter2@bucket/t") == "s3a://***@bucket/t"
    for uri in ("abfss://box@account/t", "hdfs://host:8020/a@b", "/data/a:b@c"):
        assert hide_uri_passwords(uri) == uri


def test_a_missing_pyspark_gets_one_line(tmp_path):
    code = "import sys; sys.modules['pyspark'] = None; from spark_nb.app.cli import main; sys.exit(main())"
    argv = ["train", "--input", TICKETS, "--text", "subject", "--label", "team", "--model", tmp_path / "m"]
    done = subprocess.run([sys.executable, "-c", code, *argv], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("error: this command needs pyspark")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_its_job_script(command):
    done = subprocess.run([sys.executable, ROOT / "jobs" / f"{command}.py", "--help"], capture_output=True, text=True)
    assert done.stdout.startswith(f"usage: spark-nb {command}"), done.stderr


def test_each_rollback_goes_further_back(nb, tmp_path):
    store = Store(LocalFiles(), str(tmp_path / "m"))
    versions = [learn({"t": ["a"], "label": ["\x1b[2Jx"]}, text=["t"], batches=[f"day{i}"]) for i in range(3)]
    for version in versions:
        store.add(version, "train")
    assert [nb.ok("rollback", "--model", store.root)["model_id"] for _ in range(2)] == [
        v.model_id for v in versions[1::-1]
    ]
    shown = json.loads(nb.run("inspect", "--model", store.root, "--json").out)
    assert (shown["batches"], len(shown["history"])) == (["day0"], 5)
    nb.ok("rollback", "--model", store.root, "--model-version", versions[2].model_id)
    printed = nb.run("inspect", "--model", store.root).out
    assert all(version.model_id in printed for version in versions)
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    "argv",
    [
        ["--input", "s3a://key:hunter2/xyz@bucket/data"],
        ["--input", "abfss://box@account/data?sv=1&sig=hunter2"],
        ["--input", "data", "--conf", "hunter2"],
        ["--input", "data", "--smoothing", "spark.hadoop.fs.s3a.secret.key=hunter2"],
        ["--input", "data", "--read-opton=password=hunter2"],
    ],
)
def test_a_secret_in_a_faulty_argument_is_not_echoed(nb, argv):
    assert "hunter2" not in nb.refused("train", "--model", "m", *argv)


def test_secrets_are_hidden_and_the_rest_is_kept():
    secrets = Secrets(["--token-pattern=word", "hdfs://host:8020/a@b"])
    secrets.learn([("spark.hadoop.fs.s3a.access.key", "AKIA1234"), ("url", "jdbc:x://h/db?user=anna&password=p4ss!")])
    assert secrets.hide("AKIA1234 p4ss! anna word hdfs://host:8020/a@b") == "*** *** anna word hdfs://host:8020/a@b"


def test_the_value_of_a_key_column_is_no_secret():
    argv = "--partition date_key=20260131 --where=store_key=1234 --where api_key=abcd --conf my_key=efgh"
    assert Secrets(argv.split()).hide("20260131 1234 abcd efgh") == "20260131 1234 *** ***"


@pytest.mark.parametrize("kind", ["parquet", "csv", "jsonl", "json", "orc"])
def test_a_misspelt_column_is_found_before_spark_starts(nb, tmp_path, kind):
    rows = [{"text": "a", "label": "b", "payload": {"subject": "c"}}]
    (file := tmp_path / "in" / "day=1" / f"rows.{kind}").parent.mkdir(parents=True)
    if kind in ("parquet", "orc"):
        (pq if kind == "parquet" else orc).write_table(pa.Table.from_pylist(rows), str(file))
    else:
        file.write_text({"csv": "text,label\na,b", "jsonl": json.dumps(rows[0]), "json": json.dumps(rows)}[kind])
    train = ["train", "--input", tmp_path / "in", "--model", tmp_path / "m", "--categorical", "day", "--text"]
    assert "did you mean 'text'" in nb.refused(*train, "txet")
    if kind != "csv":
        assert "did you mean 'subject'" in nb.refused(*train, "payload.subjct")
    with pytest.raises(pytest.fail.Exception, match="Spark was started"):
        nb.run(*train, "TEXT")


def test_a_column_that_only_a_later_file_has_is_no_fault(nb, tmp_path):
    (tmp_path / "in").mkdir()
    for name, column in (("a", "old"), ("b", "new")):
        pq.write_table(pa.table({column: ["x"], "label": ["y"]}), tmp_path / "in" / f"{name}.parquet")
    with pytest.raises(pytest.fail.Exception, match="Spark was started"):
        nb.run("train", "--input", tmp_path / "in" / "*.parquet", "--model", tmp_path / "m", "--text", "new")
