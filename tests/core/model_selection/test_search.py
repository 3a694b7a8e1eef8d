import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB

from spark_nb import InputError
from spark_nb.core.model.revise import revise_state
from spark_nb.core.model_selection.fitting import fit_temperature
from spark_nb.core.model_selection.folds import OutOfFoldScores, make_folds
from spark_nb.core.model_selection.search import tune
from spark_nb.core.spec import Spec
from spark_nb.local import LocalModel
from tests.helpers import SETUPS, calibrated, fit, learn, plain_tokens, random_table, sample_of, tuned

PRUNED_BEFORE_SUBTRACTING = ("multinomial-pruned", "multinomial-tfidf")


def labelled(seed, rows):
    table = random_table(seed, rows)
    return table.filter(table["label"].is_valid())


@pytest.mark.parametrize("name", SETUPS)
def test_a_folds_model_is_the_one_trained_without_it(name):
    setup, table = SETUPS[name], labelled(0, 150)
    spec, weights = Spec(**setup), table["weight"].to_numpy() + 0.3
    sample = sample_of(table, spec, weights)
    rows = sample.features.append_column("label", [np.array(sample.classes.texts)[sample.truth]])
    rows = rows.append_column("w", [sample.weights])
    older = labelled(1, 80).select([*spec.feature_columns, "label", "weight"]).rename_columns(rows.column_names)
    for beyond in [[]] + [[older]] * (name not in PRUNED_BEFORE_SUBTRACTING):
        whole = learn(rows, *beyond, weight="w", **setup).pruned_stats if beyond else None
        for number, fold in list(enumerate(make_folds(sample, spec, whole)))[::3]:
            others = fit(rows.filter(sample.folds != number), *beyond, weight="w", **setup)
            expected = others.predict_proba(rows.filter(sample.folds == number))
            assert_allclose(softmax(fold.score(spec)[0], axis=1), expected, rtol=1e-7)


def test_calibration_finds_the_temperature_that_made_the_labels():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 300, 30_000) * 1.0
    truthful = random.normal(0, 1.5, (len(lengths), 3))
    truth = (truthful + [0, 0.5, -0.5] + random.gumbel(size=truthful.shape)).argmax(axis=1)  # noqa: RUF005
    held = OutOfFoldScores(truthful * 2 * lengths[:, None] ** 0.5, lengths, truth, np.ones(len(truth)))
    found = fit_temperature(held, "abc", with_offsets=True)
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


def test_a_new_table_needs_a_new_calibration():
    model = calibrated(learn(random_table(1), text=["text"]))
    with pytest.raises(InputError, match="calibration was fitted for"):
        revise_state(model, model.spec.replace(smoothing=0.1))
    assert revise_state(model, model.spec.replace(smoothing=0.1, calibrate=False)).metadata.calibration is None


@pytest.mark.parametrize("pruning", [{}, {"min_df": 12}])
def test_tfidf_agrees_with_scikit_learn(pruning):
    train, test = (random_table(seed, 100).select(["text", "label"]).drop_null() for seed in (2, 3))
    vectorizer = TfidfVectorizer(analyzer=plain_tokens, **pruning)
    peer = MultinomialNB().fit(vectorizer.fit_transform(train["text"].to_pylist()), train["label"].to_pylist())
    expected = peer.predict_proba(vectorizer.transform(test["text"].to_pylist()))
    assert_allclose(fit(train, text=["text"], term_weight="tfidf", **pruning).predict_proba(test), expected, rtol=1e-9)


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "log_loss", "roc_auc", "average_precision"])
def test_the_leaderboard_is_in_the_metric_and_ends_with_the_baseline(metric):
    table = labelled(5, 400)
    table = table.filter(np.array(table["label"].to_pylist()) != "c")
    spec = Spec(text=["text"], tune=True, tune_metric=metric)
    chosen, (first, *others, baseline) = tune(sample_of(table, spec), spec, [])
    truth, chances = chosen.held.truth, softmax(chosen.held.scores, axis=1)
    measure = {
        "accuracy": lambda p: metrics.accuracy_score(truth, p.argmax(axis=1)),
        "macro_f1": lambda p: metrics.f1_score(truth, p.argmax(axis=1), average="macro"),
        "log_loss": lambda p: metrics.log_loss(truth, p),
        "roc_auc": lambda p: metrics.roc_auc_score(truth, p[:, 1]),
        "average_precision": lambda p: metrics.average_precision_score(truth, p[:, 1]),
    }[metric]
    assert first["score"] == pytest.approx(measure(chances), abs=1e-3)
    assert baseline["model"] == "majority class"
    assert baseline["score"] == pytest.approx(measure(np.tile(np.bincount(truth) / len(truth), (len(truth), 1))))
    scores = [entry["score"] for entry in others]
    assert scores == pytest.approx(sorted(scores, reverse=metric != "log_loss"))


def test_a_ranking_metric_needs_two_classes():
    with pytest.raises(InputError, match="roc_auc needs two classes"):
        tuned(labelled(0, 100), text=["text"], tune_metric="roc_auc")


@pytest.mark.parametrize(
    "given",
    [{"ngrams": 2, "subwords": False}, {"smoothing": 0.5}, {"model_type": "bernoulli"}, {"term_weight": "binary"}],
    ids=str,
)
def test_what_the_user_gave_stays_fixed(given):
    spec = tuned(labelled(0, 200), text=["text"], gaussian=["size"], **given).spec
    assert {name: getattr(spec, name) for name in given} == given
    assert spec.gaussian == ("size",)


def test_tuning_leaves_out_what_would_pass_the_size_limit():
    random = np.random.default_rng(0)
    texts = [" ".join(map(str, words)) for words in random.integers(0, 400, (1500, 30))]
    state = tuned(pa.table({"text": texts, "label": list("ab") * 750}), text=["text"], max_table_mb=1)
    assert state.classifier.spec.ngrams == 1
    assert "left out bigrams and trigrams" in state.metadata.calibration.note
