"""Each way to lay out and sum a table gives the same scores."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

from spark_nb import LocalModel
from spark_nb.core.families.base import SparseRows
from spark_nb.core.families.log_table import SparseLogTable, multiply
from tests.helpers import SETUPS, fit, learn, random_table


@pytest.mark.parametrize("setup", ["mixed", "complement"])
def test_a_table_of_sparse_rows_gives_the_same_scores(monkeypatch, setup):
    requests = random_table(1)
    expected = LocalModel(learn(random_table(0, 200), **SETUPS[setup])).predict_proba(requests)
    monkeypatch.setattr("spark_nb.core.families.log_table.SMALL_TABLE", 0)
    monkeypatch.setattr("spark_nb.core.families.log_table.DENSE_GAIN", 0)
    model = LocalModel(learn(random_table(0, 200), **SETUPS[setup]))
    assert_allclose(model.predict_proba(requests), expected, rtol=1e-11)


@pytest.mark.parametrize("classes", [1, 2, 8, 9, 25, 70])
@pytest.mark.parametrize("gain", [0, 4, 1000])
def test_the_sum_of_a_table_is_the_product_of_the_matrices(monkeypatch, classes, gain):
    monkeypatch.setattr("spark_nb.core.families.log_table.SMALL_TABLE", 0)
    monkeypatch.setattr("spark_nb.core.families.log_table.DENSE_GAIN", gain)
    random = np.random.default_rng(classes)
    extra = random.random((60, classes)) * (random.random((60, classes)) < np.linspace(1, 0, 60)[:, None] ** 3)
    base, indptr = -random.random(classes), np.cumsum([0, 0, *range(10), 500, 0])
    ids, amounts = random.integers(0, 61, indptr[-1], np.int32), random.random(indptr[-1])
    expected = csr_matrix((amounts, ids, indptr), shape=(len(indptr) - 1, 61)) @ np.vstack([extra + base, base])
    x, table = SparseRows(amounts, ids, indptr), SparseLogTable(base, csr_matrix(extra))
    assert_allclose(table.sum(x), expected, rtol=1e-12, atol=1e-12)
    assert_allclose(multiply(x, table.by_term()), expected, rtol=1e-12, atol=1e-12)
    monkeypatch.undo()
    short = pickle.loads(pickle.dumps(SparseLogTable(base, csr_matrix(extra), short_rows=True)))
    assert_allclose(short.sum(x), expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("setup", "limit", "value"),
    [
        ("multinomial-subwords", "subwords._WORDS_AT_ONCE", 5),
        ("multinomial-subwords", "subwords._SCORES_AT_ONCE", 7),
        ("cross-beside-its-columns", "grid._DIRECT_LOOKUP", 0),
        ("cross", "grid._DIRECT_LOOKUP", 0),
    ],
)
def test_the_way_for_large_tables_gives_the_same_result(monkeypatch, setup, limit, value):
    def results():
        model = fit(random_table(0, 15), **SETUPS[setup])
        explained = [entry for row in model.explain(requests, 30) for entry in row]
        return model.predict_proba(requests), sorted(entry["contribution"] for entry in explained)

    requests = random_table(1)
    requests = requests.set_column(1, "text", [[text and text + "s winner" for text in requests["text"].to_pylist()]])
    expected = results()
    monkeypatch.setattr(f"spark_nb.core.families.{limit}", value)
    for found, wanted in zip(results(), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-11, atol=1e-12)
