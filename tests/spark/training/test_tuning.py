"""Fitting on held-out rows, through Spark: how rows are dealt over folds, and what updates and merges keep."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from spark_nb import InputError, NaiveBayes
from spark_nb.core.spec import Spec
from spark_nb.local import LocalModel
from spark_nb.spark.training import held_out
from spark_nb.spark.training.fit import fit_state
from tests.helpers import TICKETS, assert_same_stats, learn, probabilities

TICKET_COLUMNS = {"label": "team", "text": ["subject"], "categorical": ["channel"], "histogram": ["order_value"]}
SHARES = {("x", "p"): 90, ("x", "q"): 60, ("y", "p"): 40, ("y", "q"): 10}


def fitted(frame, **settings):
    return fit_state(frame, Spec(**settings), settings)


@pytest.mark.parametrize("grouped", [False, True])
def test_repeated_rows_are_dealt_over_the_folds(spark, grouped):
    counts = [(*pair, label, n) for pair, yes in SHARES.items() for label, n in (("yes", yes), ("no", 100 - yes))]
    rows = counts if grouped else [(*row, 1) for *row, n in counts for _ in range(n)]
    frame = spark.createDataFrame(rows, ["a", "b", "label", "n"])
    state = fitted(frame, categorical=["a", "b"], calibrate=True, weight="n" if grouped else None)
    chances = LocalModel(state).predict_proba([{"a": a, "b": b} for a, b in SHARES])[:, 1]
    assert_allclose(chances, np.array(list(SHARES.values())) / 100, atol=0.05)


def test_calibration_does_not_spoil_a_table_of_few_combinations(spark, datasets):
    rows = spark.read.parquet(str(datasets / "titanic.parquet"))
    model = NaiveBayes(labelCol="Survived", categoricalCols=["Sex", "Pclass"], calibrate=True).fit(rows)
    assert accuracy(model, rows) == pytest.approx(0.787, abs=0.005)


@pytest.fixture
def payments(spark):
    """Rows to train on and rows to test on. Each of 300 shops has its own share of fraud."""
    rows = spark.range(40_000).selectExpr(
        "id",
        "concat('card payment shop', id % 300) AS text",
        "int(pmod(xxhash64(id), 100) < if(id % 3 = 0, 85, 15)) AS label",
    )
    return rows.where("id < 30000"), rows.where("id >= 30000")


def test_calibration_does_not_spoil_short_texts_that_recur(payments):
    model = NaiveBayes(textCols=["text"], calibrate=True).fit(payments[0])
    assert model.evaluate(payments[1])["log_loss"] == pytest.approx(0.43, abs=0.02)  # the entropy of 15% is 0.423


def test_the_leaderboard_predicts_the_test_result(payments):
    model = NaiveBayes(textCols=["text"], tune=True, smoothing=1.0, ngrams=1).fit(payments[0])
    assert model.summary["leaderboard"][0]["score"] == pytest.approx(accuracy(model, payments[1]), abs=0.02)


def test_a_calibration_that_does_not_help_is_not_applied(spark):
    """One bell curve for each class is the truth here, so there is nothing to mend."""
    random = np.random.default_rng(1)
    labels = random.integers(0, 2, 3000)
    rows = spark.createDataFrame(zip(random.normal(labels).tolist(), labels.tolist(), strict=True), ["x", "label"])
    plain, model = (NaiveBayes(gaussianCols=["x"], calibrate=calibrate).fit(rows) for calibrate in (False, True))
    assert_allclose(*(probabilities(one.transform(rows.limit(20))) for one in (model, plain)))


@pytest.fixture
def shops(spark):
    """The labels are noise, so only a copy of a held-out row, or a row of its shop, can tell its label."""
    return spark.range(3000).selectExpr("id % 300 AS shop", "pmod(hash(id % 300), 2) AS label")


def held_out_accuracy(frame, **more):
    return fitted(frame, text=["text"], tune=True, smoothing=0.1, ngrams=1, **more).metadata.leaderboard[0]["score"]


def test_copies_of_a_long_text_share_a_fold(shops):
    long = shops.selectExpr("*", "concat(repeat('filler ', 15), 'shop', shop) AS text")
    assert held_out_accuracy(long) < 0.62
    with pytest.raises(InputError, match="too few distinct"):
        fitted(long.where("shop = 1"), text=["text"], calibrate=True)


def test_the_rows_of_one_value_of_the_fold_column_share_a_fold(shops):
    short = shops.selectExpr("*", "concat('card payment shop', shop) AS text")
    assert held_out_accuracy(short, fold_col="shop") < 0.62
    assert held_out_accuracy(short) > 0.99
    with pytest.raises(InputError, match="has no effect without tune"):
        fitted(short, text=["text"], fold_col="shop")


@pytest.mark.parametrize("capped", [False, True])
def test_tuning_counts_all_rows_and_reruns_agree(spark, monkeypatch, capped):
    if capped:
        monkeypatch.setattr(held_out, "SAMPLE_ROWS", 700)
    tickets = spark.read.parquet(str(TICKETS))
    state, again = (fitted(frame, **TICKET_COLUMNS, tune=True) for frame in (tickets, tickets.repartition(3)))
    assert (state.metadata.calibration.held_out_rows < 1000) == capped
    assert_same_stats(state.stats, learn(pq.read_table(TICKETS), **state.spec.to_dict()).stats)
    assert again.metadata.leaderboard == [pytest.approx(entry) for entry in state.metadata.leaderboard]


@pytest.mark.classic
def test_the_search_reads_its_input_three_times(spark, monkeypatch):
    monkeypatch.setattr(held_out, "SAMPLE_ROWS", 700)
    seen, rows = spark.sparkContext.accumulator(0), spark.read.parquet(str(TICKETS)).select("team", "subject")
    counted = spark.createDataFrame(rows.rdd.map(lambda row: seen.add(1) or row), rows.schema)
    fitted(counted, label="team", text=["subject"], tune=True)
    assert seen.value == 3 * 1500


def test_a_common_combination_keeps_its_share_of_a_capped_sample(spark, monkeypatch):
    monkeypatch.setattr(held_out, "SAMPLE_ROWS", 1000)
    rows = spark.range(40_000).selectExpr("if(id % 2 = 0, 0, id) AS x", "id % 2 AS label", "id % 4 AS region")
    for fold_col in (None, "region"):
        sample, whole_units = held_out.draw_sample(rows, Spec(histogram=["x"], fold_col=fold_col, calibrate=True))
        assert whole_units == (not fold_col)
        assert np.average(sample.truth, weights=sample.weights) == pytest.approx(0.5, abs=0.06)


def accuracy(model, frame):
    return model.evaluate(frame)["accuracy"]


@pytest.mark.parametrize(
    ("corpus", "few", "note"),
    [
        ("20news", "pmod(hash(text), 50) = 0", "fitted again on folds of the new rows"),
        ("imdb", "label = 'pos' OR pmod(hash(text), 20) = 0", "offsets were dropped"),  # the rest is of one class
    ],
    ids=["grown", "balanced"],
)
def test_a_calibration_does_not_go_stale(spark, datasets, corpus, few, note):
    """Offsets that were fitted on a few rows, or on a skewed sample, must not outlive the counts that they mended."""
    rows = spark.read.parquet(str(datasets / f"{corpus}.parquet"))
    train, test = rows.where("split = 'train'"), rows.where("split = 'test' AND pmod(hash(text), 3) = 0")
    plain, rest = NaiveBayes(textCols=["text"]), train.where(f"NOT ({few})")
    small = plain.copy().setCalibrate(True).fit(train.where(few))
    updated, merged, refit = small.update(rest), small.merge(plain.fit(rest)), plain.fit(train)
    found = {"updated": accuracy(updated, test), "merged": accuracy(merged, test)}
    assert min(found.values()) >= accuracy(refit, test) - 0.005, found
    assert note in updated.summary["calibration"]["note"]
    assert "dropped" in merged.summary["calibration"]["note"]
    assert_allclose(
        *(probabilities(model.transform(test)) for model in (updated.setCalibrate(False), refit)), atol=1e-9
    )


def test_train_chooses_its_columns_and_two_such_models_merge(nb, spark, datasets, tmp_path):
    churn, models = ["--input", datasets / "churn.parquet", "--where"], [tmp_path / "a", tmp_path / "b"]
    for half, model in enumerate(models):
        where = f"split = 'train' AND account_length % 2 = {half}"
        report = nb.ok("train", *churn, where, "--label", "label", "--model", model, "--tune")
        assert [column["column"] for column in report["columns"] if not column["role"]] == ["split"]
        assert report["settings"]["interactions"]
    nb.ok("merge", "--model", tmp_path / "both", "--from", *models)
    half, both = (
        nb.ok("evaluate", *churn, "split = 'test'", "--model", m)["log_loss"] for m in (model, tmp_path / "both")
    )
    assert both < half < 0.26
