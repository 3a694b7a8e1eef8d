"""Inputs on which other implementations fail, or give a wrong answer in silence."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from spark_nb import InputError
from spark_nb.core.evaluation.metrics import Evaluation
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.spec import Spec
from tests.helpers import fit, learn

SPAM = {"text": ["win money", "meeting notes", "lunch notes"], "label": ["spam", "ham", "ham"]}


def test_variances_survive_a_mean_that_dwarfs_them():
    labels = np.arange(4000) % 2
    table = pa.table({"x": np.random.default_rng(0).normal(1e9 + 5 * labels, 1), "label": labels})
    state = learn(*(table[start : start + 500] for start in range(0, 4000, 500)), gaussian=["x"])
    expected = [np.var(table["x"].to_numpy()[labels == k] - 1e9) for k in (0, 1)]
    assert_allclose(state.classifier.groups[0].table.variance.ravel(), expected, rtol=1e-6)
    assert (fit(table, gaussian=["x"]).predict(table) == labels).mean() > 0.99


def test_a_wide_column_does_not_drown_a_narrow_one():
    model = fit({"a": [0, 0.1, 1, 1.1], "b": [0, 1e9, 0, 1e9], "label": [0, 0, 1, 1]}, gaussian=["a", "b"])
    assert_allclose(model.predict_proba([{"a": 0.05, "b": 5e8}]), [[1, 0]], atol=1e-12)


def test_a_constant_column_is_ignored():
    rows = {"a": [0, 1, 2, 3], "b": [5] * 4, "label": [0, 0, 1, 1]}
    request = [{"a": 0, "b": 1e5}]
    assert_allclose(
        fit(rows, gaussian=["a", "b"]).predict_proba(request), fit(rows, gaussian=["a"]).predict_proba(request)
    )


def test_only_constant_columns_give_the_prior():
    model = fit({"a": [0.1] * 3, "label": [0, 1, 1]}, gaussian=["a"])
    assert_allclose(model.predict_proba([{"a": 7}]), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize("role", ["gaussian", "poisson", "categorical"])
@pytest.mark.parametrize("gap", [None, np.nan, np.inf, -np.inf])
def test_a_missing_cell_is_skipped_and_counted(role, gap):
    rows = {"a": [0.0, 1, 2, 4], "b": [1.0, gap, 5, 7], "label": [0, 0, 1, 1]}
    request = pa.table({"a": [1.0, 1.0], "b": [gap, 1.0]})
    both, one = (fit(rows, **{role: names}).predict_proba(request) for names in (["a", "b"], ["a"]))
    assert_allclose(both[0], one[0])
    assert learn(rows, **{role: ["a", "b"]}).stats.facts["missing_cells"] == {"b": 1}


def test_an_unseen_category_is_skipped():
    model = fit({"c": ["x", "y", "y"], "label": [0, 1, 1]}, categorical=["c"])
    assert_allclose(model.predict_proba([{"c": "new"}]), [[1 / 3, 2 / 3]])


def test_a_class_with_no_value_takes_the_overall_moments():
    table = learn({"x": [1.0, 3, None], "label": [0, 0, 1]}, gaussian=["x"]).classifier.groups[0].table
    assert_allclose([table.mean[1, 0], table.variance[1, 0]], [2, 1])


def test_bernoulli_skips_a_missing_slot_in_training_and_in_scoring():
    x = [[1.0, 0], [None, 1], [0, 1], [1, None], [0, 0]]
    vectors = fit({"features": x, "label": [0, 0, 1, 1, 1]}, model_type="bernoulli")
    columns = fit({"a": [r[0] for r in x], "b": [r[1] for r in x], "label": [0, 0, 1, 1, 1]}, categorical=["a", "b"])
    assert_allclose(
        vectors.predict_proba([{"features": row} for row in x]), columns.predict_proba([{"a": a, "b": b} for a, b in x])
    )


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli", "complement"])
def test_no_smoothing_gives_certainty_or_else_the_prior(kind):
    model = fit({"features": [[1, 0], [0, 1], [0, 1]], "label": [0, 1, 1]}, smoothing=0, model_type=kind)
    found = model.predict_proba([{"features": row} for row in ([1, 0], [0, 1], [1, 1])])
    assert_allclose(found, [[1, 0], [0, 1], [1 / 3, 2 / 3]])


@pytest.mark.parametrize(("settings", "good", "bad"), [({"features": "n"}, [1], [-2]), ({"poisson": ["n"]}, 1, -2)])
def test_a_negative_count_names_its_column(settings, good, bad):
    with pytest.raises(InputError, match="'n' holds the negative count -2"):
        fit({"n": [good], "label": [0]}, **settings).predict([{"n": bad}])
    with pytest.raises(InputError, match="'n' holds the negative count -2"):
        fit({"n": [bad], "label": [0]}, **settings)


@pytest.mark.parametrize("weight", [-1.0, None, np.nan, np.inf])
def test_a_bad_weight_names_its_column(weight):
    with pytest.raises(InputError, match="weight column 'w'"):
        fit(SPAM | {"w": [1.0, weight, 1.0]}, text=["text"], weight="w")


@pytest.mark.parametrize("kind", ["multinomial", "complement"])
def test_null_empty_and_unknown_text_get_the_prior(kind):
    found = fit(SPAM, text=["text"], model_type=kind).predict_proba([{"text": t} for t in (None, "", "zzz qqq")])
    assert_allclose(found, [[2 / 3, 1 / 3]] * 3)


def test_under_bernoulli_an_empty_text_is_evidence():
    null, empty = fit(SPAM, text=["text"], model_type="bernoulli").predict_proba([{"text": None}, {"text": ""}])
    ham, spam = 2 / 3 * 0.75**2 * 0.5**2 * 0.25, 1 / 3 * (1 / 3) ** 2 * (2 / 3) ** 3
    assert_allclose([null[0], empty[0]], [2 / 3, ham / (ham + spam)])


def test_a_tie_goes_to_the_first_class_whatever_the_rounding():
    texts = ["x y y y z z z z z z z", "y z z z x x x x x x x", "z x x x y y y y y y y"]
    model = fit({"text": texts, "label": ["c", "b", "a"]}, text=["text"], smoothing=0.3)
    assert model.predict([{"text": text} for text in ("x y z", "z y x", "y z x " * 9)]).tolist() == ["a"] * 3


def test_vocab_size_breaks_ties_by_term():
    kept = learn({"text": ["d c", "b a d"], "label": [0, 1]}, text=["text"], vocab_size=3).pruned_stats
    assert sorted(kept.statistics["text:text"].terms.to_pylist()) == ["a", "b", "d"]


def test_ready_made_tokens_are_taken_as_they_are():
    rows = {"t": [["New York", None, "the"], ["New", "York"], ["New\x1fYork"]], "label": [0, 1, 2]}
    model = fit(rows, text=["t"], ngrams=2, stop_words=["the"])
    assert model.predict(pa.table(rows)).tolist() == [0, 1, 2]
    assert len(learn(rows, text=["t"], ngrams=2, stop_words=["the"]).stats.statistics["text:t"].terms) == 5


@pytest.mark.parametrize(
    ("trained", "scored"),
    [
        ([7, 8], [7.0, 8.0]),
        ([7, 8], ["7", "8"]),
        ([Decimal("1.50"), Decimal("100.00")], [1.5, 100.0]),
        ([True, False], ["true", "false"]),
        ([date(2026, 1, 5), date(2026, 1, 6)], ["2026-01-05", "2026-01-06"]),
        ([b"\xff", b"\xfe"], [b"\xff", b"\xfe"]),
        (["007", "7"], pd.Categorical(["007", "7"])),
        (
            [datetime(2026, 1, 5, hour, tzinfo=UTC) for hour in (1, 2)],
            pd.to_datetime(["2026-01-05 10:00", "2026-01-05 11:00"]).tz_localize("Asia/Tokyo"),
        ),
    ],
)
def test_a_category_matches_across_types(trained, scored):
    model = fit({"c": trained, "label": ["z", "y"]}, categorical=["c"], priors={"y": 0.4, "z": 0.6})
    assert_allclose(model.predict_proba(pd.DataFrame({"c": scored}))[:, 1], [0.75, 3 / 7])


@pytest.mark.parametrize(
    "labels", [[10, 9, -1], [10.0, 9.0, -1.0], [2**62 + 1, 2**62, 0], [True, False, False], ["é", "a", "Z"]]
)
def test_labels_keep_their_type_value_and_order(labels):
    model = fit(SPAM | {"label": labels}, text=["text"], priors="uniform")
    assert model.classes == sorted(set(labels))
    assert type(model.classes[0]) is type(labels[0])
    assert model.predict(pa.table(SPAM)).tolist() == labels


@pytest.mark.parametrize("thresholds", [[1, 0.1], {"spam": 0.1, "ham": 1}, [1, 0]])
def test_thresholds_move_the_decision(thresholds):
    assert fit(SPAM, text=["text"], thresholds=thresholds).predict([{"text": "lunch"}]).tolist() == ["spam"]


@pytest.mark.parametrize("classes", [5, 60])
def test_the_likeliest_classes_come_in_order(classes):
    joint = np.random.default_rng(0).integers(0, 9, (40, classes)) * 1.0
    expected = np.argsort(-joint, axis=1, kind="stable")[:, :3]
    assert (Posterior(joint, np.zeros(classes), None, np.ones(40)).likeliest(3)[0] == expected).all()


def test_a_label_that_the_model_lacks_counts_as_a_mistake():
    model, evaluation = learn(SPAM, text=["text"]).classifier, Evaluation()
    evaluation.add(pa.table(SPAM | {"label": ["spam", "new", None]}), model)
    facts = evaluation.to_report(model)
    assert (facts["accuracy"], facts["rows_with_unknown_label"], facts["rows_without_label"]) == (0.5, 1, 1)
    assert np.isfinite(facts["log_loss"])


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (SPAM, {"priors": {"spam": 5, "ham": 5}}, "sum to 1"),
        (SPAM, {"priors": {"spam": 0.5, "hamm": 0.5}}, "unknown label 'hamm'; did you mean 'ham'"),
        (SPAM, {"priors": {"spam": 1}}, "leaves out label 'ham'"),
        (SPAM, {"thresholds": [1, 1, 1]}, "3 values for 2 classes"),
        (SPAM | {"label": [0.5, 1, 2]}, {}, "0.5, which is not a whole number"),
        (SPAM | {"label": [1e18, 1, 2]}, {}, "18, which is not a whole number of at most"),
        (SPAM | {"label": pa.nulls(3, pa.string())}, {}, "none of the input's 3 rows has a label"),
        (SPAM | {"label": [1, 2, 3]}, {"max_classes": 2}, "more than 2 distinct values.*--max-classes"),
        ({"text": ["a " * 600_000], "label": [0]}, {"max_document_mb": 1}, "1.1 MB.*--max-document-mb"),
        (
            {"text": list(map(str, range(30_000))), "label": [0] * 30_000},
            {"max_table_mb": 1},
            "--min-df.*--max-table-mb",
        ),
        (SPAM | {"v": [[1], [1], [1, 2]]}, {"features": "v"}, "'v' holds a vector of size 2"),
        (SPAM | {"x": [1e200, -1e200, 0]}, {"gaussian": ["x"]}, "'x' holds values so large"),
    ],
)
def test_bad_input_gets_an_error_that_names_it(rows, settings, message):
    with pytest.raises(InputError, match=message):
        fit(rows, text=["text"], **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text": "body"}, "a list of strings"),
        ({"smoothing": -1}, "0 or more"),
        ({"smoothing": float("nan")}, "finite"),
        ({"text": ["t"], "ngrams": 4}, "from 1 to 3"),
        ({"text": ["t"], "token_pattern": "("}, "regular expression"),
        ({"text": ["label"]}, "named twice"),
        ({"text": ["t"], "model_type": "gaussian"}, "only for featuresCol"),
        ({"text": ["t"], "gaussian": ["x"], "model_type": "complement"}, "cannot join other families"),
        ({"model_type": "complement", "priors": "uniform"}, "ignores the prior"),
        ({"text": ["t"], "model_type": "bernoulli", "term_weight": "lognorm"}, "only whether a term is there"),
        ({"ngrams": 2}, "no effect without a text column"),
        ({"categorical": ["c"], "model_type": "bernoulli"}, "no effect"),
        ({"text": ["t"], "variance": "sample"}, "no effect without a Gaussian column"),
        ({"gaussian": ["x"], "smoothing": 2}, "no effect"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Spec(**settings)
