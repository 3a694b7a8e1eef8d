"""Probabilities agree with scikit-learn's to 1e-9."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from spark_nb.core.evaluation.metrics import Evaluation
from tests.helpers import fit, learn, plain_tokens

PEERS = {
    "multinomial": naive_bayes.MultinomialNB,
    "bernoulli": naive_bayes.BernoulliNB,
    "complement": naive_bayes.ComplementNB,
}
random = np.random.default_rng(0)
LABELS = random.integers(0, 9, 400)  # enough classes for the table to have both dense and sparse rows
WEIGHTS = random.random(400) * 3
TEXTS = [" ".join(["The"] + [f"word{(z + k) % 900}" for z in random.zipf(1.4, 15)]) for k in [*LABELS, *LABELS[:50]]]
TRAIN, TEST = TEXTS[:400], TEXTS[400:]


def agree(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", PEERS)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"ngrams": 2, "stop_words": ["WORD3"]}, {"ngram_range": (1, 2), "stop_words": ["word3"]}),
        ({"term_weight": "binary"}, {"binary": True}),
        ({"token_pattern": r"d(\d\d)|the"}, {"tokenizer": lambda text: [t[4:6] for t in text.split() if len(t) > 5]}),
    ],
)
def test_text(kind, ours, theirs):
    vectorizer = CountVectorizer(**{"tokenizer": plain_tokens, "token_pattern": None} | theirs)
    peer = PEERS[kind](alpha=0.3).fit(vectorizer.fit_transform(TRAIN), LABELS, WEIGHTS)
    model = fit(
        {"t": TRAIN, "label": LABELS, "w": WEIGHTS}, text=["t"], weight="w", model_type=kind, smoothing=0.3, **ours
    )
    requests = [text for text in TEST if vectorizer.transform([text]).nnz]
    agree(model.predict_proba(pa.table({"t": requests})), peer.predict_proba(vectorizer.transform(requests)))


@pytest.mark.parametrize("min_df", [3, 0.02])
def test_min_df(min_df):
    vectorizer = CountVectorizer(min_df=min_df)
    peer = naive_bayes.MultinomialNB().fit(vectorizer.fit_transform(TRAIN), LABELS)
    model = fit({"t": TRAIN, "label": LABELS}, text=["t"], min_df=min_df)
    agree(model.predict_proba(pa.table({"t": TEST})), peer.predict_proba(vectorizer.transform(TEST)))


def test_lognorm_takes_the_length_before_any_term_is_pruned_or_skipped():
    counts = CountVectorizer(ngram_range=(1, 2)).fit_transform(TEXTS)
    x = normalize(counts.log1p())[:, np.asarray((counts[:400] > 0).sum(axis=0)).ravel() >= 2]
    model = fit({"t": TRAIN, "label": LABELS}, text=["t"], term_weight="lognorm", ngrams=2, min_df=2)
    agree(
        model.predict_proba(pa.table({"t": TEST})),
        naive_bayes.MultinomialNB().fit(x[:400], LABELS).predict_proba(x[400:]),
    )


@pytest.mark.parametrize("kind", PEERS)
def test_vectors_with_a_slot_that_training_saw_only_as_zero(kind):
    x = np.random.default_rng(1).poisson(LABELS[:, None] % [2, 3, 5, 1] * 0.7) * 0.5
    requests = x[:50] + np.array([0, 0, 0, 2])
    model = fit({"features": x.tolist(), "label": LABELS, "w": WEIGHTS}, model_type=kind, weight="w")
    agree(
        model.predict_proba(pa.table({"features": requests.tolist()})),
        PEERS[kind]().fit(x, LABELS, WEIGHTS).predict_proba(requests),
    )


def test_categorical():
    x = (np.random.default_rng(2).integers(0, 3, (400, 3)) + LABELS[:, None]) % [3, 5, 7]
    table = pa.table({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "label": LABELS, "w": WEIGHTS})
    model = fit(table, categorical=["a", "b", "c"], weight="w", smoothing=0.5)
    agree(model.predict_proba(table), naive_bayes.CategoricalNB(alpha=0.5).fit(x, LABELS, WEIGHTS).predict_proba(x))


def test_gaussian():
    x = np.random.default_rng(3).normal(LABELS[:, None], [1, 3, 1000])
    table = pa.table({"a": x[:, 0], "rest": x[:, 1:].tolist(), "label": LABELS})
    model = fit(table, gaussian=["a"], features="rest", model_type="gaussian", variance_floor="widest")
    agree(model.predict_proba(table), naive_bayes.GaussianNB().fit(x, LABELS).predict_proba(x))


def test_metrics_add_up_over_any_split():
    state, truth = learn({"t": TRAIN, "label": LABELS}, text=["t"]), LABELS[:50]
    table, halves = pa.table({"t": TEST, "label": truth}), (Evaluation(), Evaluation())
    halves[0].add(table[:20], state.classifier)
    halves[1].add(table[20:], state.classifier)
    facts = (halves[0] + halves[1]).to_report(state.classifier)
    p = fit({"t": TRAIN, "label": LABELS}, text=["t"]).predict_proba(table)
    guess, top = p.argmax(axis=1), p.max(axis=1)
    bins = np.digitize(top, np.linspace(0, 1, 16)[1:-1], right=True)
    ece = sum(abs((top - (guess == truth))[bins == b].sum()) for b in range(15)) / 50
    assert facts["accuracy"] == metrics.accuracy_score(truth, guess)
    assert facts["macro_f1"] == pytest.approx(metrics.f1_score(truth, guess, average="macro"))
    assert facts["log_loss"] == pytest.approx(metrics.log_loss(truth, p, labels=range(9)))
    assert facts["ece"] == pytest.approx(ece)
    confusion = metrics.confusion_matrix(truth, guess, labels=range(9))
    assert {(c["label"], c["predicted"]): c["rows"] for c in facts["confusion"]} == {
        pair: count for pair, count in np.ndenumerate(confusion) if count
    }
