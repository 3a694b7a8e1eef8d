import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB

from spark_nb import InputError
from spark_nb.core.evaluation.metrics import Evaluation
from spark_nb.core.model import calibration
from spark_nb.core.model.merge import update_state
from spark_nb.core.model.revise import revise_state
from spark_nb.core.model_selection import folds
from spark_nb.core.model_selection.search import candidate_specs, cross_validate, score_metric
from spark_nb.core.spec import Spec
from spark_nb.local import LocalModel
from tests.helpers import SETUPS, calibrated, fit, learn, plain_tokens, random_table


@pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
def test_a_folds_model_is_the_one_trained_without_it(setup):
    table, spec = random_table(0, 150), Spec(**setup)
    table = table.filter(table["label"].is_valid())
    hashes, weights = np.arange(len(table)), table["weight"].to_numpy() + 1
    sample = folds.TuningSample.of(table.select([*spec.feature_columns, "label"]), weights, hashes, spec, "string")
    for fold, trial in zip([0, 3], folds.make_folds(sample, spec, [0, 3]), strict=True):
        others = table.append_column("w", [weights]).filter(hashes % 5 != fold)
        expected = fit(others, weight="w", **setup).predict_proba(table.filter(hashes % 5 == fold))
        assert_allclose(softmax(trial.scored(spec).scores, axis=1), expected, rtol=1e-9)


def test_the_candidates():
    text = Spec(text=["t"], tune=True)
    assert len(candidate_specs(text, [])) == 84
    fixed = candidate_specs(text.replace(smoothing=0.5), ["smoothing", "ngrams"])
    assert {(spec.smoothing, spec.ngrams) for spec in fixed} == {(0.5, 1)}
    table = candidate_specs(Spec(categorical=["c"], gaussian=["g"], tune=True), [])
    assert len({(spec.smoothing, spec.var_smoothing) for spec in table}) == len(table) == 36
    assert "complement" not in {spec.model_type for spec in candidate_specs(text.replace(poisson=["n"]), [])}


def test_calibration_finds_the_temperature_that_made_the_labels():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 300, 30_000) * 1.0
    truthful = random.normal(0, 1.5, (len(lengths), 3))
    truth = (truthful + [0, 0.5, -0.5] + random.gumbel(size=truthful.shape)).argmax(axis=1)  # noqa: RUF005
    held = calibration.OutOfFoldScores(truthful * 2 * lengths[:, None] ** 0.5, lengths, truth, np.ones(len(truth)))
    found = calibration.fit_calibration(held, "abc", with_offsets=True)
    assert [found.temperature, found.length_power] == pytest.approx([2, 0.5], rel=0.1)
    assert list(found.offsets.values()) == pytest.approx([0, 0.5, -0.5], abs=0.05)


@pytest.mark.parametrize("name", ["mixed", "complement", "bernoulli"])
def test_priors_reweight_a_calibrated_posterior(name):
    table, priors = random_table(1), {"a": 0.7, "b": 0.2, "c": 0.1}
    model = calibrated(learn(table, **SETUPS[name]))
    trained = model.classifier.class_weights / model.classifier.class_weights.sum()
    expected = LocalModel(model).predict_proba(table) * list(priors.values()) / trained
    reweighted = LocalModel(revise_state(model, model.spec.replace(priors=priors)))
    assert_allclose(reweighted.predict_proba(table), expected / expected.sum(axis=1, keepdims=True), rtol=1e-9)
    blank = [dict.fromkeys(table.column_names)] * 2
    assert_allclose(LocalModel(model).predict_proba(blank)[0], trained)
    assert_allclose(reweighted.predict_proba(blank)[0], list(priors.values()))


def test_an_update_keeps_the_calibration_and_a_new_table_does_not():
    model = calibrated(learn(random_table(1), text=["text"]))
    pending = learn({"text": ["win"], "label": ["new"]}, text=["text"]).stats
    updated = update_state(model, pending, ["next"])
    assert updated.metadata.facts["calibration"]["updates_since"] == 1
    assert LocalModel(updated).predict_proba([{"text": "win"}]).shape == (1, 4)
    with pytest.raises(InputError, match="drop the calibration"):
        revise_state(model, model.spec.replace(smoothing=0.1))
    assert revise_state(model, model.spec.replace(smoothing=0.1, calibrate=False)).metadata.calibration is None


@pytest.mark.parametrize("pruning", [{}, {"min_df": 12}])
def test_tfidf_agrees_with_scikit_learn(pruning):
    train, test = (random_table(seed, 100).select(["text", "label"]).drop_null() for seed in (2, 3))
    vectorizer = TfidfVectorizer(analyzer=plain_tokens, **pruning)
    peer = MultinomialNB().fit(vectorizer.fit_transform(train["text"].to_pylist()), train["label"].to_pylist())
    expected = peer.predict_proba(vectorizer.transform(test["text"].to_pylist()))
    assert_allclose(fit(train, text=["text"], term_weight="tfidf", **pruning).predict_proba(test), expected, rtol=1e-9)


@pytest.mark.parametrize("positive", [0, 1])
def test_two_class_figures_agree_with_scikit_learn(positive):
    random = np.random.default_rng(4)
    labels = random.random(4000) < 0.3
    table = pa.table({"x": random.normal(labels * 2.0).round(2), "label": labels})
    known, halves = learn(table, gaussian=["x"]), (Evaluation(positive), Evaluation(positive))
    for start, half in zip((0, 2000), halves, strict=True):
        half.add(table.slice(start, 2000), known.classifier)
    facts = (halves[0] + halves[1]).to_report(known.classifier, 0.9)
    truth, chance = labels == positive, LocalModel(known).predict_proba(table)[:, positive]
    assert facts["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, chance), abs=1e-6)
    assert facts["average_precision"] == pytest.approx(metrics.average_precision_score(truth, chance), abs=1e-5)
    assert facts["brier"] == pytest.approx(metrics.brier_score_loss(truth, chance))
    assert sum(row["rows"] for row in facts["reliability"]) == 4000
    precision, recall, _ = metrics.precision_recall_curve(truth, chance)
    chosen = chance >= facts["threshold"]["probability"]
    assert truth[chosen].mean() == pytest.approx(facts["threshold"]["precision"])
    assert facts["threshold"]["recall"] == pytest.approx(recall[precision >= 0.9].max())


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "log_loss"])
def test_each_metric_ranks_the_candidates(metric):
    table = random_table(5, 300).select(["text", "label"]).drop_null()
    spec = Spec(text=["text"], tune=True, tune_metric=metric)
    sample = folds.TuningSample.of(table, np.ones(len(table)), np.arange(len(table)), spec, "string")
    results = cross_validate(sample, candidate_specs(spec, ["ngrams", "term_weight"]), range(5))
    scores, held = [result.score for result in results], results[0].held
    assert scores == pytest.approx(sorted(scores, reverse=metric != "log_loss"))
    predicted = held.scores.argmax(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(held.truth, predicted),
        "macro_f1": metrics.f1_score(held.truth, predicted, average="macro"),
        "log_loss": metrics.log_loss(held.truth, softmax(held.scores, axis=1)),
    }
    assert score_metric(held, metric) == pytest.approx(expected[metric])
