"""JSON files as exports and APIs write them."""

import json

import pyarrow.parquet as pq
import pytest

import spark_nb

pytestmark = pytest.mark.usefixtures("spark")
FOUR = [("cheap prize", "spam"), ("win prize", "spam"), ("team lunch", "ham"), ("lunch notes", "ham")]
ROWS = [{"text": text, "label": label} for text, label in FOUR]
LINES = "\n".join(map(json.dumps, ROWS))


def train(folder, text):
    (folder / "in.json").write_text(text, "utf-8")
    return ["train", "--input", folder / "in.json", "--model", folder / "m", "--text", "text"]


@pytest.mark.parametrize(
    "text",
    [json.dumps(ROWS), "\ufeff" + json.dumps(ROWS, indent=2), "[" + LINES.replace("\n", ",\r\n") + "]\n"],
    ids=["one line", "indented", "a row a line"],
)
def test_one_array_needs_no_option(nb, tmp_path, text):
    assert nb.ok(*train(tmp_path, text))["rows_read"] == 4
    assert spark_nb.load(tmp_path / "m").predict_proba([{"text": "prize"}])[0, 1] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LINES, ["--read-option", "multiLine=true"], "Extra data: line 2"),
        (json.dumps(ROWS, indent=2) * 2, [], "Extra data"),
        (json.dumps(ROWS, indent=2)[:-9], [], "is not one JSON array"),
        (json.dumps([*ROWS, None], indent=2), [], "not a JSON object"),
    ],
    ids=["lines", "two arrays", "cut short", "null"],
)
def test_no_row_is_dropped_in_silence(nb, tmp_path, text, options, message):
    assert message in nb.refused(*train(tmp_path, text), *options)


def test_an_array_too_large_for_memory_is_refused_unread(nb, tmp_path):
    command = train(tmp_path, json.dumps(ROWS)[:-1])
    with (tmp_path / "in.json").open("ab") as file:
        file.truncate(400 << 20)
    assert "convert it to JSON Lines" in nb.refused(*command)


def test_a_key_that_no_row_has_is_a_missing_cell(nb, tmp_path):
    rows = [row | {"amount": 1, "user": {"os": "ios", "age": "7"}} for row in ROWS]
    more = ["--categorical", "user.os", "--gaussian", "amount", "user.age"]
    nb.ok(*train(tmp_path, json.dumps(rows)), *more)
    score = ["score", "--input", tmp_path / "new.jsonl", "--model", tmp_path / "m", "--output", tmp_path / "out"]
    (tmp_path / "new.jsonl").write_text('{"text": "prize", "user": null}\n' * 1000)
    assert "is missing in all 1,000 rows" in nb.refused(*score)
    (tmp_path / "new.jsonl").write_text(json.dumps({"data": ROWS}))
    assert "under the key 'data'" in nb.refused(*score)
    (tmp_path / "new.jsonl").write_text('{"text": "prize", "user": {"age": 7}}\n')
    nb.ok(*score)
    assert pq.read_table(tmp_path / "out")["confidence"].to_pylist() == [pytest.approx(0.75)]
