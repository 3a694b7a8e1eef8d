"""Histogram columns, crossed pairs and subwords, against plain arithmetic."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from spark_nb import InputError
from spark_nb.core.inspection.generate import RowGenerator
from spark_nb.core.inspection.top_features import histograms
from spark_nb.core.spec import Spec
from spark_nb.core.stats import histogram
from tests.helpers import assert_same_stats, fit, learn, split_randomly

ROWS = 20_000
SHAPES = {
    "far from 0": lambda random, k: random.normal(1e12 + 3 * k, 1),
    "long tail": lambda random, k: random.lognormal(9 * k, 3),
    "both signs, any size": lambda random, k: random.choice([-1, 1], len(k)) * 10 ** random.normal(120 * k - 60, 40),
    "four peaks": lambda random, k: random.normal(3 * k + 6 * random.integers(0, 2, len(k)), 0.8),
    "mostly 0": lambda random, k: (random.random(len(k)) < 0.05 + 0.9 * k) * random.exponential(100, len(k)),
}


def shaped(name, seed):
    random = np.random.default_rng(seed)
    classes = random.integers(0, 2, ROWS)
    return pa.table({"x": SHAPES[name](random, classes), "y": random.normal(size=ROWS), "label": classes})


def accuracy(model, table):
    return np.mean(model.predict(table) == table["label"].to_numpy())


@pytest.mark.parametrize("name", SHAPES)
def test_a_histogram_is_bounded_merges_exactly_and_fits_any_shape(name):
    table, setup = shaped(name, 0), {"histogram": ["x"], "cross": ["x,y"]}
    whole = learn(table, **setup).stats
    assert_same_stats(learn(*split_randomly(table, 1, 17), **setup).stats, whole, exactly=True)
    assert 1000 < whole.statistics["histogram:x"].axes[0].size <= 2048
    assert max(axis.size for axis in whole.statistics["cross:x,y"].axes) <= 256
    assert accuracy(fit(table, histogram=["x"]), shaped(name, 1)) > 0.9  # the best possible is about 0.93 to 0.95


def test_few_values_are_as_categories_and_a_new_one_takes_the_nearest_bin():
    rows = {"x": [0, 0, 0, 5, 5, 9, 9, None], "label": list("aabbbaab")}
    model, asked = fit(rows, histogram=["x"]), [{"x": 0}, {"x": 5}, {"x": 9}, {"x": None}]
    assert_allclose(model.predict_proba(asked), fit(rows, categorical=["x"]).predict_proba(asked))
    assert_allclose(model.predict_proba([{"x": -1e300}, {"x": 6.9}, {"x": 7}]), model.predict_proba(asked[:3]))
    assert model.explain([{"x": 6}])[0][0]["feature"] == "[2.5, 7)"


def test_a_cross_is_the_joint_category_and_counts_each_column_once():
    random = np.random.default_rng(0)
    a, b = random.choice(list("xyz"), 500), random.choice(list("pq"), 500)
    table = pa.table(
        {"a": a, "b": b, "ab": np.char.add(a, b), "label": (a == "x") ^ (b == "p") ^ (random.random(500) < 0.1)}
    )
    expected = fit(table, categorical=["ab"]).predict_proba(table)
    for alone in ([], ["a"], ["a", "b"]):
        assert_allclose(fit(table, cross=[("b", "a")], categorical=alone).predict_proba(table), expected)
    model = fit(table, cross=["a,b"], categorical=["a"])
    assert_allclose(*model.predict_proba([{"a": "x", "b": "p"}, {"a": " X", "b": "P"}]))
    asked = [{"a": "x", "b": None}, {"a": "x", "b": "new"}]
    assert_allclose(model.predict_proba(asked), fit(table, categorical=["a"]).predict_proba(asked))
    assert {"column": "a × b", "feature": "x × p"}.items() <= model.explain([{"a": "x", "b": "p"}])[0][0].items()


def test_crossed_numbers_are_binned_also_when_they_come_as_text():
    x, y = np.random.default_rng(0).normal(size=(2, 4000)).round(3)
    table = pa.table({"x": x, "y": y, "label": x * y > 0})
    spelled = pa.table({"x": x.astype(str), "y": y.astype(str), "label": table["label"]})
    model = fit(table[:3000], cross=["x,y"])
    assert accuracy(model, table[3000:]) > 0.95
    assert_allclose(fit(spelled[:3000], cross=["x,y"]).predict_proba(table), model.predict_proba(spelled))
    drawn = RowGenerator(learn(table, cross=["x,y"], histogram=["x"])).draw(2000, (0,)).to_pydict()
    assert np.mean((np.multiply(drawn["x"], drawn["y"]) > 0) == drawn["label"]) > 0.98


def test_a_cross_of_ids_is_refused(monkeypatch):
    monkeypatch.setattr(histogram, "MOST_CELLS", 100)
    ids = [f"id{number}" for number in range(200)]
    with pytest.raises(InputError, match="crossing 'a' with 'b' gives more than 100 distinct pairs"):
        learn({"a": ids, "b": ids, "label": list("xy") * 100}, cross=["a,b"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cross": ["a"]}, "pairs of two different columns"),
        ({"cross": ["a,A"]}, "pairs of two different columns"),
        ({"cross": ["a,label"]}, "named twice"),
        ({"cross": ["a,t"], "text": ["t"]}, "'t' is neither"),
        ({"histogram": ["a"], "subwords": True}, "no effect without a text column"),
        ({"text": ["t"], "subwords": True, "model_type": "bernoulli"}, "cannot be derived"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Spec(**settings)


def test_a_name_with_a_comma_can_be_crossed():
    spec = Spec(cross=[("price, net", "shop")])
    assert Spec(**spec.to_dict()).feature_columns == ("price, net", "shop")


def test_the_reported_histogram_gives_each_class_its_shares():
    table = shaped("long tail", 0)
    (found,) = histograms(learn(table, histogram=["x"]))
    own = table["x"].to_numpy()[table["label"].to_numpy() == 1]
    assert_allclose(found["shares"][1], np.histogram(own, found["edges"])[0] / len(own), atol=2e-4)


def test_subwords_are_a_second_multinomial_over_the_words_character_ngrams():
    def amounts(text):
        found = {}
        for word in text.split():
            grams = [f"<{word}>"[at : at + n] for n in (3, 4, 5) for at in range(len(word) + 3 - n)]
            for gram in grams:
                found[gram] = found.get(gram, 0) + len(grams) ** -0.5
        return found

    texts, asked = ["prize prize winnér", "meeting notes prize"], "prizzze meeting xq"
    counts, rows = list(map(amounts, texts)), {"text": texts, "label": ["a", "b"]}
    known = {*counts[0], *counts[1]}
    scores = [
        sum(
            x * np.log((n.get(gram, 0) + 1) / (sum(n.values()) + len(known)))
            for gram, x in amounts(asked).items()
            if gram in known
        )
        for n in counts
    ]
    words = np.log(fit(rows, text=["text"]).predict_proba([{"text": asked}])[0])
    model = fit(rows, text=["text"], subwords=True)
    assert_allclose(model.predict_proba([{"text": asked}])[0], softmax(words + scores))
    assert [entry["feature"] for entry in model.explain([{"text": asked}])[0]] == [
        "meeting",
        "prizzze",
        "(prior)",
        "(rest)",
    ]
