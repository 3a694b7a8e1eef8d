"""The report, in a real browser."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_nb.core.evaluation.metrics import Evaluation
from spark_nb.core.evaluation.misclassified import find_misclassified
from spark_nb.core.inspection.description import describe_state
from spark_nb.report.page import render
from tests.helpers import lacking, learn, tuned

HOSTILE = ["</script><script>window.hacked=1</script>", "<a href='http://127.0.0.1:9/'>x</a><img src=x>\x1b[2J"]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        lacking("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_context(offline=True).new_page()
        browser.close()


@pytest.mark.usefixtures("spark")
def test_the_charts_draw_and_users_text_stays_text(nb, page, tmp_path):
    rows = range(300)
    columns = {
        "label": [HOSTILE[row % 2] for row in rows],
        "tokens": [[HOSTILE[(row + (row % 25 == 0)) % 2]] for row in rows],
        HOSTILE[0]: [row % 2 + row / 100 for row in rows],
        "note": [f"private-{row}!" for row in rows],
    }
    pq.write_table(pa.table(columns), tmp_path / "in")
    shared = ["--input", tmp_path / "in", "--model", tmp_path / "m"]
    trained = nb.run("train", *shared, "--text", "tokens", "note", "--gaussian", HOSTILE[0], "--tune")
    assert "\x1b" not in trained.out + nb.run("inspect", "--model", tmp_path / "m").out
    report = ["report", *shared, "--output", tmp_path / "page.html"]
    nb.ok(*report)
    assert "private-" not in (tmp_path / "page.html").read_text()
    assert "--overwrite" in nb.refused(*report)
    nb.ok(*report, "--overwrite", "--show-rows")

    events = []
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or events.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    for marks in (
        "#confusion .hm image",
        "#reliability .point",
        "#precision-recall .js-line",
        "#curve-0 .js-line",
        "#mistake-0 .point",
        "#accuracy-coverage .js-line",
    ):
        page.wait_for_selector(marks, state="attached")
    assert (events, page.evaluate("window.hacked"), page.locator("a[*|href], img").count()) == ([], None, 0)
    text = page.inner_text("main")
    assert all(words in text for words in (HOSTILE[0], "private-", "Tuning leaderboard"))
    assert "</script><script>" in page.text_content("#confusion")


def test_a_rare_class_leads_and_the_newer_parts_draw(page, tmp_path):
    random = np.random.default_rng(0)
    fraud = random.random(3000) < 0.05
    amount = random.lognormal(fraud * 2.0)
    rows = pa.table({"amount": amount, "copy": amount, "label": np.where(fraud, "fraud", HOSTILE[1])})
    state, evaluation = tuned(rows, histogram=["amount", "copy"]), Evaluation(positive=1)
    evaluation.add(rows, state.classifier)
    figures = evaluation.to_report(state.classifier)
    history = [{"model_id": day, "action": "train", "time": f"2026-03-0{day}", "validation": figures} for day in "123"]
    html = render(describe_state(state, 5) | {"history": history}, figures, [], False)
    (tmp_path / "page.html").write_text(html)
    page.goto((tmp_path / "page.html").as_uri())
    for marks in ("#reliability .point", "#histogram-1 .js-line", "#history .point", "#weights .bar"):
        page.wait_for_selector(marks, state="attached")
    titles = page.locator(".tile small:first-child").all_inner_texts()
    assert titles[:3] == ["Majority baseline", "Average precision", "ROC AUC"]
    assert "0.01%" in page.text_content("#reliability")
    assert page.locator("a[*|href], img").count() == 0


def test_a_report_of_the_model_alone_needs_no_spark(nb, model, tmp_path, monkeypatch):
    monkeypatch.setattr("spark_nb.app.session.session", lambda *_: pytest.fail("Spark was started"))
    nb.ok("report", "--model", model, "--output", tmp_path / "page.html")
    assert "Top features of each class" in (tmp_path / "page.html").read_text()


def test_a_word_that_only_the_input_has_is_shown_only_on_request():
    known = pa.table({"label": ["spam", "ham"], "text": ["winning prizes", "team lunches"]})
    state = learn(known, text=("text",), subwords=True, ngrams=2)
    rows = pa.table({"label": ["ham"], "text": ["winning prizes prizesecret"]})
    (mistake,) = find_misclassified(rows, state.classifier)
    assert [entry["feature"] for entry in mistake["explanation"] if entry["is_new"]] == ["prizesecret"]
    for show_rows in (False, True):
        assert ("prizesecret" in render(describe_state(state, 10), {}, [mistake], show_rows)) == show_rows
