"""One value in two spellings, among labels and categories."""

from decimal import Decimal

import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from spark_nb import InputError
from spark_nb.core.columns.labels import read_labels, read_labels_of
from spark_nb.core.inspection.similar_values import similar_values_of
from tests.helpers import assert_same_stats, fit, learn


def rows(values, labels=("a", "b")):
    return {"c": values, "label": list(labels)}


@pytest.mark.parametrize(("one", "other"), [(["0", "1"], ["0.0", "1.00"]), (["false", "true"], ["FALSE", "True"])])
def test_whole_numbers_and_booleans_are_one_value(one, other):
    expected = learn(rows(one, one), rows(one, one), categorical=["c"]).stats
    for parts in ([rows(one, one), rows(other, other)], [rows(other + one, other + one)]):
        assert_same_stats(learn(*parts, categorical=["c"]).stats, expected, exactly=True)
    assert fit(rows(other), categorical=["c"]).predict([{"c": value} for value in one + other]).tolist() == list("abab")


def test_a_label_with_one_spelling_keeps_it():
    assert fit(rows(["x", "y"], ["False", "1.0"]), categorical=["c"]).classes == ["1.0", "False"]
    assert fit(rows(["x", "y"], ["007", "7"]), categorical=["c"]).classes == ["007", "7"]


def test_ambiguous_spellings_stay_apart_and_are_named():
    state = learn(rows(["Web", "web ", "ａｐｐ", "app"], ["Spam", "spam", "ham", "ham"]), categorical=["c"])
    assert similar_values_of(state) == {"label": [["Spam", "spam"]], "c": [["Web", "web "], ["app", "ａｐｐ"]]}


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(
    ("known", "value", "of_a"),
    [
        (["New York", "Oslo"], " new  YORK", 2 / 3),
        (["app", "web"], "ＡＰＰ", 2 / 3),
        (["Web", "web"], "WEB", 1 / 2),
        (["Web", "web"], "web", 1 / 3),
        ([1e-05, 0.5], "1e-05", 2 / 3),
        (["1e-05", "0.5"], 1e-05, 2 / 3),
        (["1.1", "2"], "1.10", 1 / 2),
        (["7", "8"], "007", 1 / 2),
    ],
)
def test_an_unknown_value_counts_as_the_one_that_it_spells(known, value, of_a, copies):
    assert_allclose(fit(rows(known), categorical=["c"]).predict_proba([{"c": value}] * copies)[:, 0], of_a)


def test_evaluation_finds_the_class_that_a_label_spells():
    classes = learn(rows(["x", "y"], ["1", "spam"]), categorical=["c"]).stats.classes
    assert read_labels_of(pa.array(["SPAM ", "1.0", "eggs"]), "label", classes)[0] == ["spam", "1", "eggs"]


def test_whole_decimals_are_labels():
    assert read_labels(pa.array([Decimal(7), Decimal(-1)], pa.decimal128(38, 0)), "y")[0] == ["7", "-1"]
    for value in ("0.5", "1e30"):
        with pytest.raises(InputError, match="no 64-bit whole number"):
            read_labels(pa.array([Decimal(value)], pa.decimal128(38, 1)), "y")
