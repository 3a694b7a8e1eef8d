"""Gaussian and Poisson columns at their edges: constant classes, large means, overflow, and sparse vectors."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import random as sparse_random

from spark_nb import InputError, LocalModel
from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.model.state import ModelState
from tests.helpers import assert_same_statistic, fit, learn

LOANS = {"x": [*range(6), *range(10, 16)], "z": [0.0] * 11 + [9.5], "label": list("aaaaaabbbbbb")}


def variances(*parts, **settings):
    return learn(*parts, **settings).classifier.groups[0].table.variance


def test_a_constant_class_is_no_spike():
    row = [{"x": 8.5, "z": 0.0}]
    assert fit(LOANS, gaussian=["x", "z"]).predict(row).tolist() == ["b"]
    assert fit(LOANS, gaussian=["x", "z"], variance_floor="widest").predict(row).tolist() == ["a"]


@pytest.mark.parametrize("value", [0.0, 0.1, 1.7e12 + 0.1])
@pytest.mark.parametrize("rows", [1, 7, 1000])
def test_a_constant_class_takes_the_pooled_variance(value, rows):
    constant = {"x": [value] * rows, "w": [0.3] * rows, "label": ["a"] * rows}
    spread = {"x": [value - 2, value + 2], "w": [1.0, 1.0], "label": ["b", "b"]}
    found = variances(constant, spread, constant, gaussian=["x"], weight="w", var_smoothing=0)
    assert_allclose(found.ravel(), [8 / (0.6 * rows + 2), 4], rtol=1e-6)


@pytest.mark.parametrize("setup", [{"weight": "big", "categorical": ["x"]}, {"poisson": ["big"]}, {"features": "v"}])
def test_amounts_whose_sums_overflow_are_refused(setup):
    with pytest.raises(InputError, match="rescale it"):
        fit({"x": [1, 2], "big": [1e308, 1e308], "v": [[1e308], [1e308]], "label": [0, 0]}, **setup)


@pytest.mark.parametrize("smoothing", [0, 1])
@pytest.mark.parametrize("halvings", [1030, 1200])  # the weight is then subnormal, and then 0
def test_a_class_that_decays_away_leaves_the_others_as_they_are(smoothing, halvings):
    setup = {"poisson": ["n"], "gaussian": ["x"], "text": ["t"], "smoothing": smoothing}
    state = learn({"n": [1, 2], "x": [1.0, 2], "t": ["a", "b"], "label": ["gone", "low"]}, **setup)
    rows = {"n": [2, 3, 7, 9], "x": [2.0, 3, 2, 3], "t": ["b"] * 4, "label": ["low", "low", "top", "top"]}
    fresh, old = learn(rows, **setup), state.stats.statistics
    for _ in range(halvings // 10):
        old = {key: statistic.scaled(0.5**10) for key, statistic in old.items()}
    stats = SufficientStats.of_parts("string", [*old.items(), *fresh.stats.statistics.items()])
    row = [{"n": 6, "x": 2.5, "t": "b"}]
    found = LocalModel(ModelState(state.spec, stats, state.metadata)).predict_proba(row)
    assert_allclose(found[0], [0, *LocalModel(fresh).predict_proba(row)[0]], atol=1e-12)


@pytest.mark.parametrize("weight", [None, "w"])
def test_sparse_vectors_have_the_moments_of_their_columns(weight):
    random, names = np.random.default_rng(0), [f"x{i:02}" for i in range(40)]
    matrix = sparse_random(300, 40, 0.05, random_state=0).toarray()
    matrix[:, 0], matrix[:3, 1], matrix[:, 2] = random.normal(1e9, 1, 300), np.nan, 0
    vectors = [
        {"type": 0, "size": 40, "indices": row.nonzero()[0].tolist(), "values": row[row != 0].tolist()}
        for row in matrix
    ]
    parts = {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
    vectors = pa.array(vectors, pa.struct(parts))
    table = pa.table({"v": vectors, "w": random.random(300), "label": random.integers(0, 3, 300)})
    for name, column in zip(names, matrix.T, strict=True):
        table = table.append_column(name, [column])
    sparse = learn(table[:100], table[100:], features="v", model_type="gaussian", weight=weight)
    dense = learn(table, gaussian=names, weight=weight)
    one, other = sparse.stats.statistics["features"], dense.stats.statistics["gaussian"]
    assert_allclose(one.squares, other.aligned(one.classes).squares, rtol=1e-6)
    assert_same_statistic(replace(one, squares=one.weight), replace(other, squares=other.weight))
    assert_allclose(LocalModel(sparse).predict_proba(table), LocalModel(dense).predict_proba(table), atol=1e-5)
