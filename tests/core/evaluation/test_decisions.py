"""Thresholds and the minimum confidence: what is reported can be applied, and gives what was reported."""

import shlex

import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics

from spark_nb import InputError, LocalModel
from spark_nb.app.arguments import parse
from spark_nb.app.commands import COMMANDS
from spark_nb.core.evaluation.formulas import compute_metric
from spark_nb.core.evaluation.metrics import Evaluation
from spark_nb.core.evaluation.thresholds import fit_threshold, fit_threshold_to_scores, thresholds_flag
from spark_nb.core.model.carry_over import decisions_to_carry
from spark_nb.core.model.revise import revise_state
from tests.helpers import fit, learn

FOUR = {"text": ["cheap prize", "win prize", "team lunch", "lunch notes"], "label": ["spam", "spam", "ham", "ham"]}


def figures(state, table, wanted=0.95, **options):
    halves = Evaluation(**options), Evaluation(**options)
    halves[0].add(table.slice(0, len(table) // 2), state.classifier)
    halves[1].add(table.slice(len(table) // 2), state.classifier)
    return (halves[0] + halves[1]).to_report(state.classifier, wanted)


def under(state, **settings):
    return revise_state(state, state.spec.replace(**settings))


def blobs(classes, rows=3000, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(0, classes, rows)
    return pa.table(
        {"x": random.normal(labels * 1.5), "label": labels, "w": random.integers(0, 4, rows) / 2}
        | {"region": random.choice(np.array(["north", "null", None]), rows)}
    )


def prizes(ham, spam):
    """Each `prize` triples the odds of spam."""
    return pa.table({"text": ["prize " * n for n in ham + spam], "label": ["ham"] * len(ham) + ["spam"] * len(spam)})


@pytest.mark.parametrize("ham", [1, 5, 13, 20, 27])
def test_a_reported_threshold_gives_the_reported_precision(ham):
    state, rows = learn(FOUR, text=["text"]), prizes([0, ham], [ham + 1, ham + 1, 1])
    point = figures(state, rows)["threshold"]
    t = point["probability"]
    for thresholds in (point["thresholds"], {"spam": t}, {"spam": t, "ham": 1 - t}):
        spam = figures(under(state, thresholds=thresholds), rows)["per_class"][1]
        assert (spam["precision"], spam["recall"]) == (point["precision"], point["recall"]) == (1, 2 / 3)


def test_where_probabilities_round_to_1_the_threshold_is_given_as_odds():
    state, rows = learn(FOUR, text=["text"]), prizes([0, 40], [50, 60])
    found = figures(state, rows)
    assert found["threshold"] is None
    applied = figures(under(state, thresholds=found["odds_threshold"]["thresholds"]), rows)
    assert applied["accuracy"] == 1


@pytest.mark.parametrize("label", ["spam", ">50K", "-1", "a, b", " a", "[x]", "it's", "a=b", "x\ny"])
def test_the_printed_flag_can_be_pasted_into_a_shell(label):
    flag = shlex.split(thresholds_flag(thresholds := {label: 0.9999999999871}))
    assert parse(["evaluate", "--input", "i", "--model", "m", *flag], COMMANDS).thresholds == thresholds


def test_every_point_of_the_curves_can_be_applied():
    state = learn(rows := blobs(2, 400), gaussian=["x"])
    found, truth = figures(state, rows), rows["label"].to_numpy()
    for point in found["precision_recall"][::9]:
        chosen = LocalModel(under(state, thresholds={1: point["probability"]})).predict(rows) == 1
        assert truth[chosen].mean() == pytest.approx(point["precision"])
    for point in [found["confidence_threshold"], *found["accuracy_coverage"][::20]]:
        applied = figures(under(state, min_confidence=point["min_confidence"]), rows)
        assert (applied["coverage"], applied["covered_accuracy"]) == pytest.approx(
            (point["coverage"], point["accuracy"])
        )
        assert applied["accuracy"] == found["accuracy"]


@pytest.mark.parametrize(("threshold", "label"), [(0, "spam"), (0.75, "spam"), (0.7501, "ham"), (1, "ham")])
def test_one_threshold_is_enough_for_two_classes(threshold, label):
    assert fit(FOUR, text=["text"], thresholds={"spam": threshold}).predict([{"text": "prize"}]) == [label]


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        (blobs(3), {"thresholds": {1: 0.2}}, "leaves out label"),
        (blobs(2), {"thresholds": {1: 2}}, "from 0 to 1"),
        (blobs(2), {"thresholds": [1, 1, 1]}, "3 values for 2 classes"),
        (blobs(3), {"target_precision": {1: 0.9}}, "needs two classes"),
        (blobs(2), {"target_precision": {7: 0.9}}, "unknown label"),
    ],
)
def test_a_rule_that_does_not_fit_the_classes_is_refused(rows, settings, words):
    with pytest.raises(InputError, match=words):
        fit(rows, gaussian=["x"], **settings)


@pytest.mark.parametrize("thresholds", [[0.2, 0.7], [0.2, 0.1, 0.7]])
def test_listed_thresholds_are_carried_over_by_label_where_a_label_had_no_rows(thresholds):
    model = learn(FOUR | {"label": [2, 2, 0, 0]}, text=["text"], thresholds=thresholds).classifier
    assert model.rule.thresholds.tolist() == [0.2, 0.7]
    assert decisions_to_carry(model.spec, model.classes.texts, ()) == {"thresholds": {"0": 0.2, "2": 0.7}}


def test_below_the_minimum_confidence_there_is_no_label():
    model, rows = fit(FOUR, text=["text"], min_confidence=0.75), [{"text": "prize"}, {"text": "win"}]
    assert model.predict(rows).tolist() == [model.predict([row])[0] for row in rows] == ["spam", None]
    scored = model.predict_table(rows)
    assert scored["predicted_label"].to_pylist() == ["spam", None]
    assert scored["confidence"].to_pylist() == pytest.approx([0.75, 2 / 3])


@pytest.mark.parametrize(("classes", "top_k"), [(2, 1), (12, 1), (12, 2), (5, 3)])
def test_the_predicted_label_is_always_among_the_probabilities(classes, top_k):
    rows = blobs(classes)
    model = fit(rows, gaussian=["x"], thresholds=[1e-9] + [1] * (classes - 1))
    for row in model.predict_table(rows.slice(0, 200), top_k).to_pylist():
        assert len(row["probabilities"]) == top_k
        assert dict(row["probabilities"])[row["predicted_label"]] == row["confidence"]


def test_a_fitted_threshold_reaches_its_target_on_new_rows():
    state = learn(rows := blobs(2, 20_000), gaussian=["x"], target_precision={0: 0.9})
    scores, classes = np.log(LocalModel(state).predict_proba(rows)), state.classifier.classes
    spec = fit_threshold_to_scores(state.spec, classes, scores, rows["label"].to_numpy(), np.ones(len(rows)))
    fitted = learn(rows, gaussian=["x"], thresholds=spec.thresholds)
    assert 0.9 <= figures(fitted, rows)["per_class"][0]["precision"] < 0.901
    assert figures(fitted, blobs(2, 20_000, seed=1))["per_class"][0]["precision"] == pytest.approx(0.9, abs=0.015)


def test_a_target_that_no_threshold_reaches_is_refused():
    state, evaluation = learn(FOUR, text=["text"], target_precision={"spam": 0.9}), Evaluation()
    evaluation.add(prizes([1, 2], [1, 2]), state.classifier)
    with pytest.raises(InputError, match=r"best is about 0\.500"):
        fit_threshold(state.spec, state.classifier.classes, evaluation.ranking)


@pytest.mark.parametrize("classes", [2, 6])
def test_weighted_figures_agree_with_scikit_learn_and_with_tuning(classes):
    state = learn(rows := blobs(classes), gaussian=["x"])
    found, chance = figures(state, rows, weight="w"), LocalModel(state).predict_proba(rows)
    truth, weighted = rows["label"].to_numpy(), {"sample_weight": rows["w"].to_numpy()}
    expected = {
        "accuracy": metrics.accuracy_score(truth, chance.argmax(axis=1), **weighted),
        "baseline_accuracy": np.bincount(truth, rows["w"]).max() / np.sum(rows["w"].to_numpy()),
        "macro_f1": metrics.f1_score(truth, chance.argmax(axis=1), average="macro", **weighted),
        "log_loss": metrics.log_loss(truth, chance, **weighted),
    }
    if classes == 2:
        expected["roc_auc"] = metrics.roc_auc_score(truth, chance[:, 1], **weighted)
        expected["average_precision"] = metrics.average_precision_score(truth, chance[:, 1], **weighted)
    else:
        assert found["top_3_accuracy"] == pytest.approx(metrics.top_k_accuracy_score(truth, chance, k=3, **weighted))
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, abs=1e-4)
        assert compute_metric(name, np.log(chance), truth, rows["w"].to_numpy()) == pytest.approx(found[name])


def test_each_segment_has_the_figures_of_its_own_rows():
    state = learn(rows := blobs(2), gaussian=["x"])
    segments = figures(state, rows, by="region")["segments"]
    assert list(segments) == ["(null)", "north", "null"]
    for key, value in zip(segments, (None, "north", "null"), strict=True):
        alone = figures(state, rows.filter([region == value for region in rows["region"].to_pylist()]))
        for name in ("rows_evaluated", "accuracy", "log_loss", "ece", "roc_auc"):
            assert segments[key][name] == pytest.approx(alone[name])
    with pytest.raises(InputError, match="too many segments"):
        figures(state, rows, by="x")


def test_a_rare_class_has_reliability_bins_close_to_0():
    random = np.random.default_rng(0)
    labels = random.random(100_000) < 0.01
    state = learn(rows := pa.table({"x": random.normal(labels * 1.5), "label": labels}), gaussian=["x"])
    bins = [row for row in figures(state, rows)["positive_reliability"] if row["rows"] * row["probability"] > 30]
    assert sum(row["up_to"] <= 0.1 for row in bins) >= 4
    assert [row["share"] for row in bins] == pytest.approx([row["probability"] for row in bins], rel=0.35)
