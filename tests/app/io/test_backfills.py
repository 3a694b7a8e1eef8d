"""Several slices in one run, into plain files."""

import os
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from spark_nb.app.io.ranges import expand
from spark_nb.errors import InputError
from tests.app.io.test_partitions import files_of
from tests.helpers import TICKETS

DAYS = ["2026-01-29", "2026-01-30", "2026-01-31"]


@pytest.mark.parametrize(
    ("text", "column_type", "values"),
    [
        ("2024-2-28 .. 2024-03-01", "date", ["2024-02-28", "2024-02-29", "2024-03-01"]),
        ("2026-03-01..2026-03-01", "string", ["2026-03-01"]),
        ("20251231..20260101", "number", ["20251231", "20260101"]),
        ("2025-12..2026-02", "string", ["2025-12", "2026-01", "2026-02"]),
        ("08..10", "string", ["08", "09", "10"]),
        ("-1..1", "number", ["-1", "0", "1"]),
        ("it's ../a", "string", None),
        ("2026-03-01", "date", None),
    ],
)
def test_the_values_of_a_range(text, column_type, values):
    assert expand("dt", text, column_type) == values


@pytest.mark.parametrize(
    ("text", "column_type", "message"),
    [
        ("2026-03-07..2026-03-01", "date", "ends before it starts"),
        ("2026-02-01..2026-02-30", "string", "not a range"),
        ("2026-03-01..", "string", "not a range"),
        ("2026-03-01 ... 2026-03-02", "date", "not a range"),  # Spark's cast would take it for the first day
        ("2026-01..2026-02", "date", "not a range"),
        ("2026-03-01..2026-03-02", "timestamp", "not a range"),
        ("1..999999999999", "number", "the limit is 5,000"),
    ],
)
def test_a_faulty_range(text, column_type, message):
    with pytest.raises(InputError, match=message):
        expand("dt", text, column_type)


def rows_of(folder):
    return pq.read_table(folder, partitioning=None).sort_by("id")


@pytest.mark.usefixtures("spark")
def test_a_backfill_equals_the_daily_runs(nb, model, tmp_path):
    tickets = pq.read_table(TICKETS)
    pq.write_table(tickets.sort_by("subject"), tmp_path / "mixed.parquet")  # so each batch has every day
    score = ["score", "--input", tmp_path / "mixed.parquet", "--model", model, "--explain", "2", "--output"]
    daily = {day: nb.ok(*score, tmp_path / "daily", "--partition", f"day={day}") for day in DAYS[:2]}
    nb.ok(
        *score,
        tmp_path / "out",
        "--partition",
        f"day={DAYS[1]}",
        "--partition",
        f"day={DAYS[2]}",
        "--where",
        "id % 2 = 0",
    )
    before = files_of(tmp_path / "out" / f"day={DAYS[2]}")

    outcome = nb.run(
        *score, tmp_path / "out", "--partition", f"day=2026-01-28..{DAYS[2]}", "--where", f"day < '{DAYS[2]}'"
    )
    assert outcome.report["rows_read"] == 1000
    assert outcome.report["slices_without_rows"] == ["day=2026-01-28", f"day={DAYS[2]}"]
    assert "day=2026-01-28" in outcome.out
    assert files_of(tmp_path / "out" / f"day={DAYS[2]}") == before
    assert sorted(os.listdir(tmp_path / "out")) == [f"day={day}" for day in DAYS]
    for day, report in daily.items():
        assert rows_of(tmp_path / "out" / f"day={day}") == rows_of(tmp_path / "daily" / f"day={day}")
        assert (tmp_path / "out" / f"day={day}" / "_SUCCESS").exists()
        figures = outcome.report["slices"][f"day={day}"]
        for name in ("rows_read", "missing_cells", "unseen_terms"):
            assert figures[name] == report[name]
        assert figures["drift"]["classes"] == report["drift"]["classes"]


@pytest.mark.usefixtures("spark")
def test_one_faulty_slice_stops_the_backfill(nb, model, tmp_path):
    tickets = pq.read_table(TICKETS)
    broken = pc.if_else(pc.equal(tickets["day"], date(2026, 1, 30)), None, tickets["channel"])
    pq.write_table(tickets.drop_columns("channel").append_column("channel", broken), tmp_path / "in.parquet")
    score = ["score", "--input", tmp_path / "in.parquet", "--model", model, "--output", tmp_path / "out", "--partition"]
    outcome = nb.run(*score, f"day={DAYS[0]}..{DAYS[2]}", "--max-missing", "0.5")  # a third are missing overall
    assert outcome.status == 2
    assert "in partition day=2026-01-30, the missing share of 'channel' is 1" in outcome.err
    assert [bool(one["breaches"]) for one in outcome.report["slices"].values()] == [False, True, False]
    assert "day=2026-02-01 of the input has no rows" in nb.refused(
        *score, "day=2026-02-01", "--partition", f"day={DAYS[0]}"
    )
    assert "has no rows" in nb.refused(*score, "day=2026-02-01..2026-02-02")
    assert not nb.ok(*score, "day=2026-02-01..2026-02-02", "--allow-empty")["published"]
    assert sorted(os.listdir(tmp_path)) == ["in.parquet", "model"]


@pytest.mark.usefixtures("spark")
def test_two_keys_into_text_files(nb, model, tmp_path):
    tickets = pq.read_table(TICKETS).slice(0, 60)
    days = [str(date(2026, 2, 27) + timedelta(n % 3)) for n in range(60)]
    table = tickets.append_column("dt", pa.array(days)).append_column("hour", pa.array([n % 4 for n in range(60)]))
    pq.write_table(table, tmp_path / "in.parquet")
    score = [
        "score",
        "--input",
        tmp_path / "in.parquet",
        "--model",
        model,
        "--output",
        tmp_path / "out",
        "--keep",
        "id",
    ]
    nb.ok(*score, "--partition", "dt=2026-02-28..2026-03-01", "--partition", "hour=2..4", "--output-format", "tsv")
    one_more = ["--partition", "dt=2026-02-27", "--partition", "hour=0"]
    assert "other columns" in nb.refused(*score, *one_more, "--explain", "1")
    assert nb.ok(*score, *one_more)["output"]["format"] == "tsv"
    found = {
        (file.parent.parent.name, file.parent.name, int(line.split("\t")[0]))
        for file in (tmp_path / "out").rglob("part-*")
        for line in file.read_text().splitlines()[1:]
    }
    rows = [row for row in table.to_pylist() if (row["hour"] >= 2 if row["dt"] > days[0] else row["hour"] == 0)]
    assert found == {(f"dt={row['dt']}", f"hour={row['hour']}", row["id"]) for row in rows}
