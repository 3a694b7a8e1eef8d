"""Weighted Naive Bayes: what it gains, and that it stays one additive table."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from spark_nb.core.inspection.top_features import column_weights
from spark_nb.core.model.calibration import Calibration
from spark_nb.core.model.classifier import contexts
from spark_nb.core.model.staleness import class_rows, merge_calibrations, what_holds
from spark_nb.core.model_selection.fitting import weighted_scores
from spark_nb.core.model_selection.folds import Folds, OutOfFoldScores, fresh_fold
from spark_nb.core.model_selection.pairs import rank_pairs
from spark_nb.core.model_selection.refit import refit
from spark_nb.core.weighting import components_of
from spark_nb.local import LocalModel
from tests.helpers import SETUPS, learn, random_table, sample_of, tuned

WEIGHABLE = {name: setup for name, setup in SETUPS.items() if setup.get("model_type") != "complement"}
COLUMNS = {"histogram": ["x", "y", "z", "z again"], "categorical": ["noise"]}


def with_random_weights(state, tables):
    random = np.random.default_rng(0)
    weights = {
        context.group.key: {name: random.normal(0.2, 0.3) for name in components_of(statistic, context, tables).names}
        for statistic, context in contexts(state.spec, state.pruned_stats)
    }
    calibration = Calibration(offsets={"a": 0.3}, weights=weights, tables=tables)
    return replace(
        state, spec=state.spec.replace(calibrate=True), metadata=replace(state.metadata, calibration=calibration)
    )


def interacting(seed, rows):
    """The label follows x·y and z, and z is there twice."""
    random = np.random.default_rng(seed)
    x, y, z = random.normal(size=(3, rows))
    label = np.where(3 * x * y + z + random.logistic(size=rows) > 0, "yes", "no")
    return pa.table({"x": x, "y": y, "z": z, "z again": z, "noise": random.choice(list("abc"), rows), "label": label})


def log_loss(state, table):
    chances = LocalModel(state).predict_proba(table)
    return -np.log(np.where(np.array(table["label"].to_pylist()) == "yes", chances[:, 1], chances[:, 0])).mean()


@pytest.mark.parametrize("tables", ["all", "own"])
@pytest.mark.parametrize("setup", WEIGHABLE.values(), ids=WEIGHABLE)
def test_a_weighted_model_is_the_sum_that_was_fitted_and_explains_itself(setup, tables):
    state, asked = with_random_weights(learn(random_table(0, 200), **setup), tables), random_table(1).drop_null()
    asked = pa.concat_tables([asked, random_table(2).filter(random_table(2)["label"].is_valid())])
    asked = asked.set_column(
        1, "text", pa.array([cell and cell + " meetings winn" for cell in asked["text"].to_pylist()])
    )
    sample = sample_of(asked, state.spec)
    components = Folds([fresh_fold(sample, state.pruned_stats, 1000)]).score_components(state.spec, tables)
    model = pickle.loads(pickle.dumps(LocalModel(state)))
    chances = model.predict_proba(sample.features)
    assert_allclose(
        chances, softmax(weighted_scores(components, state.metadata.calibration, "abc").scores, 1), atol=1e-4
    )
    for row, own, entries in zip(
        sample.features.to_pylist(), chances, model.explain(sample.features, 999), strict=True
    ):
        assert_allclose(model.predict_proba([row])[0], own, rtol=1e-9)
        second, first = np.sort(own)[-2:]
        assert sum(entry["contribution"] for entry in entries[:-1]) == pytest.approx(np.log(first / second), abs=1e-8)


@pytest.mark.parametrize("folded_words", [0, 3])
@pytest.mark.parametrize(
    ("tables", "settings"),
    [
        ("all", {}),
        ("own", {}),
        (None, {}),
        (None, {"smoothing": 0, "term_weight": "binary"}),
        (None, {"model_type": "complement", "term_weight": "lognorm"}),
        (None, {"model_type": "complement", "smoothing": 0}),
        (None, {"min_df": 99}),
    ],
)
def test_folding_subwords_into_the_words_changes_no_score(monkeypatch, tables, settings, folded_words):
    def results():
        state = learn(random_table(0, 20), **SETUPS["multinomial-subwords"], **settings)
        model, rows = LocalModel(with_random_weights(state, tables) if tables else state), random_table(1)
        explained = [entry["contribution"] for row in model.explain(rows, 99) for entry in row]
        return model.predict_proba(rows), sorted(explained)

    expected = results()
    monkeypatch.setattr("spark_nb.core.kinds.text.foldable_words", lambda counts: folded_words)
    for found, wanted in zip(results(), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-9, atol=1e-12)


@pytest.fixture(scope="module")
def model():
    return tuned(interacting(0, 3000), **COLUMNS)


def test_tuning_finds_the_pair_and_counts_a_repeated_column_once(model):
    fresh, weights = interacting(1, 5000), {entry["column"]: entry["weight"] for entry in column_weights(model)}
    assert "x,y" in model.spec.interactions
    assert weights["z"] == pytest.approx(weights["z again"], abs=0.01)
    assert max(weights, key=weights.get) == "x × y"
    assert log_loss(model, fresh) < 0.5 < 0.65 < log_loss(learn(interacting(0, 3000), **COLUMNS), fresh)
    right = np.mean(LocalModel(model).predict(fresh) == np.array(fresh["label"].to_pylist()))
    assert model.metadata.leaderboard[0]["score"] == pytest.approx(right, abs=0.025)


def test_the_search_for_pairs_lists_no_empty_cell_for_every_class():
    a, b = np.random.default_rng(0).integers(0, 250, (2, 400)).repeat(10, axis=1)
    table = pa.table({"a": a, "b": b, "label": [str(k) for k in (a + b) % 200]})
    state = learn(table, categorical=["a", "b"])
    folds = Folds([fresh_fold(sample_of(table, state.spec), state.stats, len(table))])
    undecided = np.zeros((len(table), len(folds.classes)))
    held = OutOfFoldScores(undecided, np.ones(len(table)), folds.truth, folds.weights)
    tracemalloc.start()
    try:
        assert rank_pairs(folds, held, state.spec, (), 1) == ["a,b"]
        assert tracemalloc.get_traced_memory()[1] < 20 * undecided.nbytes
    finally:
        tracemalloc.stop()


def test_plain_naive_bayes_stays_where_it_is_the_truth():
    random = np.random.default_rng(0)
    classes = random.integers(0, 2, 2000)
    columns = {name: random.normal(classes) for name in "xyz"}
    assert not tuned(
        pa.table(columns | {"label": classes.astype(str)}), gaussian=list("xyz")
    ).metadata.calibration.weights


def test_weights_are_refitted_on_folds_of_new_rows_or_on_fresh_rows(model):
    new, fresh = interacting(2, 12_000), interacting(1, 5000)
    grown = replace(learn(interacting(0, 3000), new, **model.spec.to_dict()), metadata=model.metadata)
    fit = model.metadata.calibration
    doubled = {key: {name: 2 * weight for name, weight in own.items()} for key, own in fit.weights.items()}
    spoiled = replace(grown, metadata=replace(grown.metadata, calibration=replace(fit, weights=doubled)))
    for rows, counted in ((new, True), (interacting(3, 5000), False)):
        refitted = refit(spoiled, sample_of(rows, grown.spec, classes=grown.stats.classes), counted)
        assert refitted.stats is grown.stats
        assert log_loss(refitted, fresh) < log_loss(model, fresh) + 0.005 < log_loss(spoiled, fresh)
    few = refit(grown, sample_of(new[:120], grown.spec, classes=grown.stats.classes), True)
    assert few.metadata.calibration.weights == fit.weights
    one_class = new.filter(np.array(new["label"].to_pylist()) == "yes")
    assert refit(grown, sample_of(one_class, grown.spec, classes=grown.stats.classes), True) is None


@pytest.mark.parametrize(
    ("weighted", "rows", "dropped"),
    [
        (False, {"a": 110, "b": 112}, ""),
        (False, {"a": 200, "b": 200}, "class offsets"),
        (False, {"a": 100, "b": 120}, "class offsets"),
        (False, {"a": 900, "b": 900}, "calibration"),
        (True, {"a": 200, "b": 200}, ""),
        (True, {"a": 100, "b": 120}, "class offsets"),
        (True, {"a": 100, "b": 900}, "fitted weights"),
        (True, {"a": 900, "b": 900}, "fitted weights"),
    ],
)
def test_what_no_longer_holds_is_dropped_and_named(weighted, rows, dropped):
    weights = {"text:t": {"words, sharp": 1.0}} if weighted else {}
    fit = Calibration(2.0, 0.0, {"a": 1.0}, 200, weights=weights, class_rows={"a": 100, "b": 100})
    left = what_holds(fit, rows)
    assert (bool(left.offsets), bool(left.weights)) == (not dropped, weighted and dropped != "fitted weights")
    assert (f"{dropped} w" in left.note, left.applied) == (
        bool(dropped),
        dropped not in ("calibration", "fitted weights"),
    )


def test_a_merge_takes_the_fit_of_the_largest_tuned_model(model):
    small = tuned(interacting(4, 60), **COLUMNS)
    spec, fit = merge_calibrations(
        [(one.spec, one.metadata.calibration, class_rows(one.stats)) for one in (small, model)]
    )
    assert (spec.interactions, fit.weights) == (model.spec.interactions, model.metadata.calibration.weights)
    assert "Only some of the models counted" in fit.note
