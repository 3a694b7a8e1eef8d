"""Counting, and the steps that only large vocabularies reach: joining shards, and sparse rows of the table."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from spark_nb.core import stats
from spark_nb.core.stats import Counts
from spark_nb.core.stats.counts import stable_hash
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.stats.term_counter import TermCounter
from spark_nb.local import LocalModel
from tests.helpers import SETUPS, assert_same_statistic, cells_of, learn, random_table


@given(
    flush_at=st.sampled_from([1, 50, 10**6]),
    chunks=st.lists(
        st.lists(st.tuples(st.sampled_from([0, 1, 299]), st.lists(st.integers(0, 40), max_size=9)), min_size=1),
        min_size=1,
    ),
)
def test_it_counts_occurrences_and_rows(flush_at, chunks):
    counter, totals, documents = TermCounter(flush_at), Counter(), Counter()
    for rows in chunks:
        indptr = np.cumsum([0, *(len(ids) for _, ids in rows)])
        ids = np.array([one for _, ids in rows for one in ids], np.int32)
        counter.add(indptr, ids, None, np.array([code for code, _ in rows]), np.ones(len(rows)), 41)
        for code, terms in rows:
            totals.update((str(term), str(code)) for term in terms)
            documents.update((str(term), str(code)) for term in set(terms))
    counts = counter.result(list(map(str, range(300))), np.zeros(300), lambda ids: pa.array(ids).cast("large_string"))
    assert cells_of(counts) == {cell: complex(totals[cell], documents[cell]) for cell in totals}


def test_shards_are_even_and_never_move():
    hashes = stable_hash(pa.array([f"customer_number_{i}" for i in range(80_000)]))
    assert np.bincount((hashes % 8).astype(int)).min() > 9_500
    assert stable_hash(pa.array(["", "a", "internationalisation"])).tolist() == [1906193949, 2258524015, 4151786615]


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("order", [sorted, partial(sorted, reverse=True)])
def test_shards_with_other_classes_and_types_join_in_falling_frequency(monkeypatch, weight, order):
    monkeypatch.setattr("spark_nb.core.stats.shards._CACHED_TERMS", 0)
    others = pa.table({"text": ["only " * 70_000 + "here"], "label": ["zebra"], "weight": [0.25]})
    one, other = (
        learn(table, text=["text"], weight=weight).stats.statistics["text:text"]
        for table in (random_table(0, 200), others)
    )
    shards = [other, one.scaled(0).take(np.zeros(0, int)), *(shard for _, shard in one.shards(5))]
    found = stats.unpack_shards(list(map(stats.pack, shards)), order)
    assert list(found.classes) == order(found.classes)
    assert_same_statistic(found, Counts.merge([one, other]).aligned(found.classes), exactly=True)
    assert found.terms[0].as_py() == "only"
    assert frequent_first(found) is found


@pytest.mark.parametrize("setup", ["mixed", "complement"])
def test_a_table_of_sparse_rows_gives_the_same_scores(monkeypatch, setup):
    requests = random_table(1)
    expected = LocalModel(learn(random_table(0, 200), **SETUPS[setup])).predict_proba(requests)
    monkeypatch.setattr("spark_nb.core.families.log_table.SMALL_TABLE", 0)
    monkeypatch.setattr("spark_nb.core.families.log_table.DENSE_GAIN", 0)
    model = LocalModel(learn(random_table(0, 200), **SETUPS[setup]))
    assert_allclose(model.predict_proba(requests), expected, rtol=1e-11)
