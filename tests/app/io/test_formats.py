"""Files as people bring them, through the commands."""

import csv
import gzip
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_nb
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import TICKET_FLAGS, TICKETS, assert_same_scores, learn

pytestmark = pytest.mark.usefixtures("spark")
ADULT = "age,work,weight,school,years,status,job,role,race,sex,gain,loss,hours,country,label"


@pytest.mark.parametrize("name", ["rows.csv", "rows.tsv.gz", "rows.jsonl.gz"])
def test_a_text_file_trains_the_model_that_parquet_does(nb, model, tmp_path, name):
    table = pq.read_table(TICKETS)
    rows = table.to_pandas()
    if "json" in name:
        rows.to_json(tmp_path / name, orient="records", lines=True, double_precision=15)
    else:
        rows.rename(columns=str.upper).to_csv(tmp_path / name, sep="\t" if "tsv" in name else ";", index=False)
    nb.ok("train", "--input", tmp_path / name, "--model", tmp_path / "new", *TICKET_FLAGS)
    assert_same_scores(spark_nb.load(tmp_path / "new"), spark_nb.load(model), table)


@pytest.mark.parametrize(
    ("name", "label", "text", "message", "options", "rows"),
    [
        ("titanic.csv", "Survived", "Name", None, [], 891),
        ("watermelon.csv", "好瓜", "色泽", None, [], 17),
        ("banking77_test.csv", "category", "text", None, [], 3080),
        ("sms_spam_kaggle.csv", "v1", "v2", "encoding=windows-1252", ["encoding=windows-1252"], 5572),
        ("sms_spam_uci.tsv", "label", "text", "columns=", ["columns=label,text", "quote=none"], 5574),
        ("adult.test", "label", "job", "skip-rows=1", ["skip-rows=1", f"columns={ADULT}"], 16281),
    ],
)
def test_files_as_published(nb, datasets, tmp_path, name, label, text, message, options, rows):
    train = [
        "train",
        "--input",
        datasets / "as_published" / name,
        "--label",
        label,
        "--text",
        text,
        "--model",
        tmp_path / "m",
    ]
    if name == "adult.test":
        assert "--format" in nb.refused(*train)
        train += ["--format", "csv"]
    if message:
        assert message in nb.refused(*train)
    if "quote=none" in options:
        assert "quote=none" in nb.refused(*train, "--read-option", options[0])
    assert nb.ok(*train, *(f"--read-option={option}" for option in options))["rows_read"] == rows


@pytest.mark.skipif(not hasattr(pa, "list_view"), reason="this pyarrow cannot open all the files, to count their rows")
def test_each_of_parquets_own_test_files_is_read_or_refused_with_its_cause(nb, datasets, tmp_path):
    refused = {}
    for path in sorted((datasets / "parquet_testing").glob("*.parquet")):
        first = next((field.name for field in pq.read_schema(path) if not pa.types.is_nested(field.type)), None)
        if first:
            model = tmp_path / f"{path.stem} model"
            Store(LocalFiles(), str(model)).add(
                learn({first: ["a"], "y": ["b"]}, label="y", categorical=[first]), "train"
            )
            outcome = nb.run("score", "--input", path, "--model", model, "--output", tmp_path / path.stem)
            if outcome.status:
                refused[path.stem] = outcome.status, outcome.err.splitlines()[-1]
            else:
                assert outcome.report["rows_read"] == pq.read_metadata(path).num_rows
    causes = dict.fromkeys(["float16_nonzeros_and_nans", "float16_zeros_and_nans"], "FLOAT16")
    causes |= dict.fromkeys(["byte_array_decimal", "byte_stream_split.zstd"], "enableVectorizedReader=false")
    assert all(status == 2 and causes[name] in line for name, (status, line) in refused.items()), refused


def test_nanosecond_timestamps_keep_their_values(nb, spark, tmp_path):
    times = pd.to_datetime(["1969-12-31 23:59:59.000001", "2026-03-29 02:30:00.250000"])
    rows = {
        "t": ["a", "b"],
        "label": [1, 2],
        "naive": times,
        "zoned": times.tz_localize("UTC"),
        "fine": times + pd.Timedelta(1),
    }
    pd.DataFrame(rows).to_parquet(tmp_path / "in.parquet", version="2.6")
    try:
        nb.ok("train", "--input", tmp_path / "in.parquet", "--model", tmp_path / "m", "--text", "t")
        nb.ok("score", "--input", tmp_path / "in.parquet", "--model", tmp_path / "m", "--output", tmp_path / "out")
    finally:
        spark.conf.unset("spark.sql.legacy.parquet.nanosAsLong")
    found = pq.read_table(tmp_path / "out")
    for name in ("naive", "zoned", "fine"):
        assert found[name].cast(pa.timestamp("ns")).cast(pa.int64()).to_pylist() == [time.value for time in rows[name]]


def test_csv_output_runs_no_formula_and_reads_back(nb, tmp_path):
    texts = ["=1+1", " @SUM(A1)", "-2+3", "-2.5", 'say "a,b"\nc']
    (tmp_path / "in.jsonl").write_text("\n".join(json.dumps({"+t": text, "label": "=cmd"}) for text in texts))
    nb.ok("train", "--input", tmp_path / "in.jsonl", "--model", tmp_path / "m", "--text", "+t")
    nb.ok("score", "--input", tmp_path / "in.jsonl", "--model", tmp_path / "m", "--output", tmp_path / "out.csv")
    (file,) = (tmp_path / "out.csv").glob("*.csv")
    with file.open(newline="") as lines:
        rows = list(csv.DictReader(lines))
    assert [row["'+t"] for row in rows] == ["'=1+1", "' @SUM(A1)", "'-2+3", *texts[3:]]
    assert (rows[0]["predicted_label"], json.loads(rows[0]["probabilities"])) == ("'=cmd", {"=cmd": 1})


def test_a_folder_of_csv_files_by_day(nb, model, tmp_path):
    header = "subject,channel,order_value\n"
    for day, text in (("1", header + "a,chat,oops\n"), ("2", header + "refund,chat,1\n"), ("3", "subject\na\n")):
        (tmp_path / "in" / f"day=0{day}").mkdir(parents=True)
        (tmp_path / "in" / f"day=0{day}" / "rows 1.csv.gz").write_bytes(gzip.compress(text.encode()))
    score = ["score", "--input", tmp_path / "in", "--model", model, "--output", tmp_path / "out", "--partition"]
    assert nb.ok(*score, "day=02")["rows_read"] == 1
    assert "rows 1.csv.gz has 'oops' in the numeric column" in nb.refused(*score, "day=01")
    assert "names no column 'channel'" in nb.refused(*score, "day=03")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["day=02"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"x": 1, "label": ', 'that starts \'{"x": 1, "label":'),
        (b'{"x": "many", "label": "a"}', "has 'many' in the numeric"),
        (b'{"x": 1, "label": "\xa3"}', "encoding"),
    ],
)
def test_a_bad_json_line_is_never_dropped(nb, tmp_path, line, message):
    (tmp_path / "in.jsonl").write_bytes(b'{"x": 1, "label": "a"}\n\n' + line)
    assert message in nb.refused(
        "train", "--input", tmp_path / "in.jsonl", "--gaussian", "x", "--model", tmp_path / "m"
    )


def test_what_spark_writes_by_default_reads_back(nb, spark, tmp_path):
    texts = ["so sad :\\", "win prize", "open C:\\temp", 'say "a,b"\\', "two\nlines\\"]
    rows = spark.createDataFrame([(text, "a") for text in texts], "text string, label string")
    rows.coalesce(1).write.csv(str(tmp_path / "in"), header=True)
    paths = ["--input", tmp_path / "in", "--model", tmp_path / "m", "--read-option", "escape=\\"]
    nb.ok("train", *paths, "--derive", "words=upper(text)", "--text", "words")
    nb.ok("score", *paths, "--output", tmp_path / "out")
    assert pq.read_table(tmp_path / "out")["text"].to_pylist() == texts
