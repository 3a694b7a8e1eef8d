"""An output replaces only what is empty, or is an earlier output of its kind."""

import shutil
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from spark_nb.app.io.ownership import SCORE_COLUMNS
from spark_nb.uris import lies_in, overlap
from tests.app.io.test_partitions import files_of
from tests.helpers import TICKETS


def part_name(extension="snappy.parquet"):
    return f"part-00000-{uuid.uuid4()}-c000.{extension}"


def write(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(columns, bytes):
        path.write_bytes(columns)
    else:
        pq.write_table(pa.table({name: [1] for name in columns}), path)


OURS = {part_name(): ["id", *SCORE_COLUMNS], "_SUCCESS": b""}


@pytest.mark.parametrize(
    "contents",
    [
        {"thesis.docx": b"text"},
        {".git/HEAD": b"ref"},
        {"log/0000000001.json": b"{}", "versions/a/manifest.json": b"{}"},
        {"sales/_delta_log/0.json": b"{}"},
        {part_name(): ["amount", "model_id"], "_SUCCESS": b""},
        {part_name(): [*SCORE_COLUMNS, "what the customer did"]},
        {part_name(): b"not Parquet"},
        {part_name("csv"): b"id,amount\n1,2\n"},
        {part_name("json"): b'{"id": 1}\n'},
        OURS | {"_notes.txt": b"keep"},
        OURS | {part_name(): ["appended", "by another job"]},
    ],
)
def test_overwrite_spares_what_is_not_ours(nb, model, tmp_path, contents):
    for name, content in contents.items():
        write(tmp_path / "out" / name, content)
    before = files_of(tmp_path / "out")
    for command in (["score", "--input", TICKETS], ["sample", "--rows", "5"]):
        refusal = nb.refused(*command, "--model", model, "--output", tmp_path / "out", "--overwrite")
        assert "not from an earlier output" in refusal
    assert files_of(tmp_path / "out") == before


def test_a_partitioned_output_is_not_replaced_as_a_whole(nb, model, tmp_path):
    write(tmp_path / "out" / "day=1" / part_name(), SCORE_COLUMNS)
    score = ["score", "--input", TICKETS, "--model", model, "--output", tmp_path / "out", "--overwrite"]
    assert "has partition columns" in nb.refused(*score)


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize("day", ["2026-01-29", "2026-01-30", "2026-01-29..2026-01-30"])
def test_no_slice_goes_into_another_table(nb, model, tmp_path, day):
    write(tmp_path / "sales" / "day=2026-01-29" / part_name(), ["amount"])
    before = files_of(tmp_path / "sales")
    score = ["score", "--input", TICKETS, "--model", model, "--output", tmp_path / "sales"]
    assert "not from an earlier output" in nb.refused(*score, "--partition", f"day={day}")
    assert files_of(tmp_path / "sales") == before


@pytest.mark.usefixtures("spark")
def test_scores_replace_scores_of_any_format(nb, model, tmp_path):
    score = ["score", "--input", TICKETS, "--where", "id < 9", "--model", model, "--overwrite"]
    score += ["--output", tmp_path / "out"]
    for kind, prefix in [("csv", "-"), ("tsv", ""), ("json", "x_"), ("orc", "")]:
        nb.ok(*score, "--output-format", kind, f"--prefix={prefix}", "--explain", "1")
    assert nb.ok(*score)["output"]["format"] == "orc"


@pytest.mark.usefixtures("spark")
def test_a_sample_replaces_only_a_sample(nb, model, tmp_path):
    shared = ["--model", model, "--output", tmp_path / "out", "--overwrite"]
    nb.ok("sample", "--rows", "5", *shared)
    assert "not from an earlier output" in nb.refused("score", "--input", TICKETS, *shared)
    (tmp_path / "out" / "_SPARK_NB_SAMPLE").unlink()  # release 0.1.0 left none
    nb.ok("sample", "--rows", "6", *shared)
    nb.ok("train", "--input", TICKETS, "--label", "team", "--text", "subject", "--model", model)  # other columns
    nb.ok("sample", "--rows", "7", *shared)
    assert len(pq.read_table(tmp_path / "out")) == 7
    nb.ok("train", "--input", tmp_path / "out", "--label", "team", "--text", "subject", "--model", model)
    assert "was trained on" in nb.refused("sample", "--rows", "8", *shared)


@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_a_sample_with_no_marker_is_told_from_real_rows_with_its_columns(nb, spark, model, tmp_path, kind):
    sample = ["sample", "--rows", 200, "--model", model, "--overwrite", "--output-format", kind, "--output"]
    nb.ok(*sample, tmp_path / "drawn", "--seed", 42)
    (tmp_path / "drawn" / "_SPARK_NB_SAMPLE").unlink()
    nb.ok(*sample, tmp_path / "drawn")
    real = spark.read.parquet(str(TICKETS)).selectExpr("team", "lower(channel) AS subject", "channel", "order_value")
    random = real.withColumn("order_value", F.rand(0))
    cases = {"'order_value'": real, "'subject'": random.withColumn("subject", F.lit("Help!")), "labels": random}
    for number, (reason, rows) in enumerate(cases.items()):
        rows.write.save(str(folder := tmp_path / str(number)), kind, header=True)
        before = files_of(folder)
        assert reason in nb.refused(*sample, folder)
        assert files_of(folder) == before


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize("source", ["g/[^t]*", "{g/raw,none}", "files", "folders", "fold*/*"])
def test_the_overlap_guard_goes_by_the_files_that_are_read(nb, model, tmp_path, source):
    (raw := tmp_path / "g" / "raw").mkdir(parents=True)
    scores = pq.read_table(TICKETS)[:1]
    for name in SCORE_COLUMNS:
        scores = scores.append_column(name, [[1]])
    pq.write_table(scores, raw / part_name())
    before = files_of(raw)
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "a.parquet").symlink_to(next(raw.glob("part-*")))
    (tmp_path / "folders").mkdir()
    (tmp_path / "folders" / "x=1").symlink_to(raw)
    score = ["score", "--model", model, "--output", raw, "--overwrite", "--prefix", "new_", "--input"]
    assert "overlaps" in nb.refused(*score, tmp_path / source)
    assert files_of(raw) == before
    if source.startswith("g"):
        shutil.copytree(raw, tmp_path / "g" / "raw2")
        nb.ok(*score, tmp_path / "g" / "raw?")


def test_one_place_under_two_spellings():
    assert overlap("s3a://bucket/events/scores", "s3://bucket/events")
    assert lies_in("hdfs://host:8020/a/b", "hdfs://HOST/a/")
    assert not lies_in("s3://bucket/ab", "s3://bucket/a")
