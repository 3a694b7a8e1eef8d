"""The quality gate, and the decisions that a retrain keeps."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.usefixtures("spark")


@pytest.fixture(scope="module")
def payments(tmp_path_factory):
    """3% fraud, which `amount` gives away and `noise` does not."""
    random, size = np.random.default_rng(0), 6000
    fraud, path = random.random(size) < 0.03, tmp_path_factory.mktemp("gate") / "payments.parquet"
    columns = {"amount": random.normal(2.5 * fraud), "noise": random.normal(size=size), "day": np.arange(size) % 4}
    pq.write_table(pa.table({"id": np.arange(size), "label": np.where(fraud, "fraud", "ok"), **columns}), path)
    return path


@pytest.fixture
def train(payments, tmp_path):
    return ["train", "--input", payments, "--where", "day < 2", "--model", tmp_path / "m", "--gaussian"]


@pytest.fixture
def gate(payments):
    return ["--validate-on", payments, "--validate-where", "day = 3"]


def test_a_challenger_that_finds_no_positives_is_refused(nb, train, gate, tmp_path):
    champion = nb.ok(*train, "amount", *gate, "--max-regression", "roc_auc=0", "--min", "recall:fraud=0.2")
    limits = ["--min-accuracy", 0.95, "--max-regression", "roc_auc=0.02", "--max-regression", "log_loss=0.01"]
    outcome = nb.run(*train, "noise", *gate, *limits, "--min", "recall:fraud=0.2", "--max", "ece=0.5")
    assert (outcome.status, outcome.report["published"], len(outcome.report["breaches"])) == (2, False, 3)
    assert outcome.report["current_validation"]["roc_auc"] == champion["validation"]["roc_auc"]
    staged = nb.ok(*train, "amount", "noise", *gate, *limits, "--stage")
    outcome = nb.run("inspect", "--model", tmp_path / "m")
    assert outcome.report["current"] == champion["model_id"]
    for entries, run in ((outcome.report["history"], champion), (outcome.report["staged"], staged)):
        assert [e["validation"]["roc_auc"] for e in entries] == [pytest.approx(run["validation"]["roc_auc"], abs=1e-6)]
        assert f"{run['validation']['roc_auc']:.4f}" in outcome.out
    assert max(map(len, outcome.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("acuracy=0.9", "did you mean 'accuracy'"),
        ("recall=0.9", "needs a class"),
        ("accuracy=90", "from 0 to 1"),
        ("log_loss=nan", "needs a number"),
        ("recall:Fraud=0.1", "did you mean 'fraud'"),
    ],
)
def test_a_limit_that_cannot_be_measured_never_passes(nb, train, gate, limit, message):
    assert message in nb.refused(*train, "amount", *gate, "--min", limit)


@pytest.mark.parametrize("where", [["--validate-where", "day < 2"], ["--validate-where", "id > 5000"], []])
def test_the_training_input_cannot_validate(nb, payments, train, where):
    assert "not held out" in nb.refused(*train, "amount", "--min-accuracy", 0.5, "--validate-on", payments, *where)


def test_batches_that_were_trained_on_cannot_validate(nb, payments, train, tmp_path):
    same, copy = ["--validate-on", payments], ["--validate-on", tmp_path / "copy.parquet"]
    copy[1].write_bytes(payments.read_bytes())
    by_day = [*train, "amount", "--batch-col", "day", "--min-accuracy", 0.5]
    assert "batch 1," in nb.refused(*by_day, *copy, "--validate-where", "day IN (1, 3)")
    nb.ok(*by_day, "--where", "id < 3000", *same, "--validate-where", "id >= 3000")  # the same days, but other rows
    update = ["update", "--input", payments, "--where", "day = 2", "--batch-col", "day", "--model", tmp_path / "m"]
    for day in (0, 2):
        assert f"batch {day}," in nb.refused(*update, *same, "--validate-where", f"day = {day}")
    assert nb.ok(*update, *copy, "--held-out")["published"]


def test_training_files_cannot_validate_under_another_name(nb, payments, tmp_path):
    pq.write_to_dataset(pq.read_table(payments), lake := tmp_path / "lake", ["day"])
    train = ["train", "--model", tmp_path / "m", "--gaussian", "amount", "--input"]
    revise = ["revise", "--model", tmp_path / "m", "--priors", "uniform", "--validate-on"]
    nb.ok(*train, lake, "--where", "day < 2")
    assert "not held out" in nb.refused(*revise, lake / "day=1")
    assert nb.ok(*revise, lake / "day=2")["published"]
    nb.ok(*train, lake / "day=1", "--unset", "priors")
    for rows in ([lake], [lake, "--validate-where", "day > 0"], [lake / "day=1" / "*.parquet"]):
        assert "not held out" in nb.refused(*revise, *rows)
    assert nb.ok(*revise, lake, "--validate-where", "day > 1")["published"]


def test_a_retrain_keeps_the_decisions(nb, train, gate, payments, tmp_path):
    decisions = {"thresholds": {"fraud": 0.09}, "priors": {"fraud": 0.1, "ok": 0.9}, "min_confidence": 0.05}
    nb.ok(*train, "amount", "--thresholds", "fraud=0.09", "--priors", "fraud=0.1,ok=0.9", "--min-confidence", 0.05)
    outcome = nb.run(*train, "amount")
    assert {name: outcome.report["settings"][name] for name in decisions} == decisions
    assert "Carrying over --thresholds fraud=0.09" in outcome.err
    assert "--unset priors" in nb.refused(*train, "amount", "--label", "day", "--unset", "thresholds")
    first = nb.ok(*train, "amount", *gate, "--target-precision", "fraud=0.7", "--unset", "priors", "min-confidence")
    second = nb.ok(*train, "amount", "noise", *gate)
    assert first["settings"]["thresholds"] != second["settings"]["thresholds"]
    assert min(run["validation"]["per_class"][0]["precision"] for run in (first, second)) >= 0.7
    revise = ["revise", "--model", tmp_path / "m"]
    assert "add --validate-on" in nb.refused(*revise, "--priors", "uniform")
    assert nb.ok(*revise, "--thresholds", "fraud=0.2")["settings"]["target_precision"] is None
