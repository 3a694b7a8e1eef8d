"""Sixty days of an operator's life, with everything that goes wrong in them."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import TICKET_FLAGS, TICKET_SETTINGS, TICKETS, assert_same_stats, learn

pytestmark = pytest.mark.usefixtures("spark")
DAYS = [str(date(2026, 3, 1) + timedelta(number)) for number in range(60)]
FIRST_MODEL, LATE, OUTAGE, BAD, CHALLENGER, ROLLBACK, KEEP = 9, 14, range(20, 41), 45, 50, 55, 3


def test_sixty_days(nb, tmp_path):
    tickets = pq.read_table(TICKETS).drop_columns("day")
    lake, folder, output = tmp_path / "lake", tmp_path / "model", tmp_path / "scores"
    pq.write_table(tickets[1200:], tmp_path / "held_out.parquet")
    store, shared = Store(LocalFiles(), str(folder)), ["--input", lake, "--model", folder]
    learning = [*shared, "--batch-col", "day", "--keep-versions", KEEP]
    learning += ["--validate-on", tmp_path / "held_out.parquet", "--max-regression", "macro_f1=0.05"]

    def deliver(number, change=lambda rows: rows):
        (lake / f"day={DAYS[number]}").mkdir(parents=True, exist_ok=True)
        pq.write_table(change(tickets[20 * number : 20 * number + 20]), lake / f"day={DAYS[number]}" / "rows.parquet")

    def relabel(rows, labels):
        return rows.set_column(rows.column_names.index("team"), "team", pa.array(labels, pa.string()))

    def score(first, last):
        days = DAYS[first] if first == last else f"{DAYS[first]}..{DAYS[last]}"
        return nb.ok("score", *shared, "--output", output, "--partition", f"day={days}", "--keep", "id")

    sizes = []
    for today in range(60):
        deliver(today)
        if today < FIRST_MODEL or today in OUTAGE:
            continue
        before, due = store.current(), [today]
        if today == FIRST_MODEL:
            nb.ok("train", *learning, *TICKET_FLAGS, "--min-confidence", 0.4)
        elif today == LATE:
            deliver(today, lambda rows: relabel(rows, [None] * 20))
            assert not nb.ok("update", *learning)["published"]
        elif today == BAD:
            deliver(today, lambda rows: relabel(rows.take(np.arange(20_000) % 20), ["technical"] * 20_000))
            assert "was not published" in nb.refused("update", *learning)
            assert store.current() == before
            deliver(today)
        else:
            due = {LATE: [LATE], OUTAGE[-1]: [*OUTAGE], BAD: [BAD], ROLLBACK: [ROLLBACK]}.get(today - 1, []) + due
            if today == LATE + 1:
                deliver(LATE)
            assert nb.ok("update", *learning)["batches_added"] == [DAYS[number] for number in due]
        if today == CHALLENGER:
            assert "--max-regression" in nb.refused("train", *learning, "--label", "team", "--categorical", "channel")
        score({FIRST_MODEL: 0, OUTAGE[-1] + 1: OUTAGE[0]}.get(today, today), today)
        if today == ROLLBACK:
            assert nb.ok("rollback", "--model", folder)["model_id"] == before.model_id
        sizes.append(sum(file.stat().st_size for file in (folder / "versions").rglob("*") if file.is_file()))
    score(ROLLBACK - 2, ROLLBACK)

    version = store.open()
    assert_same_stats(version.stats("statistics"), learn(tickets[:1200], **TICKET_SETTINGS).stats, exactly=True)
    assert (sorted(version.manifest.batches), version.manifest.spec.min_confidence) == (DAYS, 0.4)
    assert sorted(pq.read_table(output)["id"].to_pylist()) == sorted(tickets["id"][:1200].to_pylist())
    assert len(store.names()) == KEEP
    assert max(sizes) < 2 * sizes[KEEP]
