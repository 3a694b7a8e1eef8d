"""The multiplied-out Gaussian gives what the formula gives, wherever the classes and the values lie."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

from spark_nb.core.columns.base import TermIds
from spark_nb.core.families.gaussian import GaussianTable
from spark_nb.core.families.sparse_gaussian import SparseGaussianTable

_COLUMN = st.tuples(
    st.sampled_from([1, 1, 1e-120, 1e-9, 1e20, 1e100]),  # the unit
    st.sampled_from([0, 0, 5, 1e9]),  # in units: where the classes lie, how far apart, and the width of the first
    st.sampled_from([1, 1, 0, 8, 1e7]),
    st.sampled_from([1, 1, 1e-8, 1e5]),
)


@np.errstate(over="ignore")
def by_formula(mean, variance, x):
    terms = -(((x.T[:, None] - mean) / np.sqrt(2 * variance)) ** 2) - np.log(2 * np.pi * variance) / 2
    return np.nansum(terms, axis=2)


@given(st.lists(_COLUMN, max_size=5), st.integers(0, 9), st.sampled_from([0, 0.2]), st.sampled_from([1, 3, 40]))
def test_columns_and_sparse_vectors_agree_with_the_formula(columns, seed, missing, rows):
    random, (unit, place, apart, width) = np.random.default_rng(seed), np.reshape(columns, (-1, 4)).T
    mean = unit * (place + apart * random.normal(size=(3, len(unit))))
    deviation = unit * random.uniform(0.5, 2, mean.shape)
    deviation[0] *= width
    x = random.normal(mean[classes := random.integers(0, 3, rows)], deviation[classes]).T
    x[random.random(x.shape) < missing] = np.nan
    x[random.random(x.shape) < 0.1] = 0
    wanted, cells = by_formula(mean, deviation**2, x), np.vstack([np.full(rows, 7.0), x])
    parts = np.arange(1, len(cells)), mean, deviation**2, np.zeros(len(cells))
    stored = csr_matrix(cells.T)
    vectors = TermIds(stored.indptr, stored.indices, np.ones(rows, bool), stored.data)
    for found in (GaussianTable(*parts).log_likelihood(cells), SparseGaussianTable(*parts).log_likelihood(vectors)):
        assert_allclose(found, wanted, rtol=1e-13, atol=2e-12)


@pytest.mark.parametrize("absurd", [1e150, 1e160, -1e200, 1.7e308])
def test_an_absurd_value_overflows_only_where_the_formula_does(monkeypatch, absurd):
    monkeypatch.setattr("spark_nb.core.families.gaussian._CELLS_AT_ONCE", 1)
    mean, variance, x = np.array([[0.0], [1.0]]), np.array([[1e20], [1.0]]), np.linspace(-3, 3, 50)[None]
    x[0, 20], x[0, 21] = absurd, np.nan
    found = GaussianTable(np.arange(1), mean, variance, np.zeros(1)).log_likelihood(x)
    assert_allclose(found, wanted := by_formula(mean, variance, x), rtol=1e-13)
    assert_array_equal(np.isneginf(found), np.isneginf(wanted))
