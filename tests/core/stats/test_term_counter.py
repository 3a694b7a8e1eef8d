"""Counting, and the steps that only large vocabularies reach: joining shards, and sparse rows of the table."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

from spark_nb.core import stats
from spark_nb.core.stats import Counts
from spark_nb.core.stats.counts import stable_hash
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.stats.term_counter import TermCounter
from tests.helpers import assert_same_statistic, cells_of, learn, random_table

_ENTRY = st.tuples(st.integers(0, 40), st.sampled_from([1, 1, 1, 1, 2, 300, 2**30, 0.5]))
_ROW = st.tuples(st.sampled_from([0, 1, 299]), st.sampled_from([1] * 9 + [0.25]), st.lists(_ENTRY, max_size=9))


@given(
    flush_at=st.sampled_from([1, 50, 10**6]),
    chunks=st.lists(st.lists(_ROW, min_size=1), min_size=1),
    with_amounts=st.booleans(),
)
@example(flush_at=1, chunks=[[(0, 1, [(7, 2**30)])]] * 3, with_amounts=True)
@example(flush_at=50, chunks=[[(0, 1, [(7, 2)]), (1, 1, [(7, 3)])], [(0, 0.25, [(7, 1)])]], with_amounts=True)
def test_it_counts_occurrences_and_rows(flush_at, chunks, with_amounts):
    counter, totals, documents = TermCounter(flush_at), Counter(), Counter()
    for rows in chunks:
        codes, weights, entries = zip(*rows, strict=True)
        ids, amounts = np.array([entry for row in entries for entry in row], float).reshape(-1, 2).T
        indptr, amounts = np.cumsum([0, *map(len, entries)]), amounts if with_amounts else None
        counter.add(indptr, ids.astype(np.int32), amounts, np.array(codes), np.array(weights, float), 41)
        for code, weight, row in rows:
            for term, amount in row:
                totals[str(term), str(code)] += weight * (amount if with_amounts else 1)
            documents.update({(str(term), str(code)): weight for term, _ in row})
    counts = counter.result(list(map(str, range(300))), np.zeros(300), lambda ids: pa.array(ids).cast("large_string"))
    assert cells_of(counts) == {cell: complex(totals[cell], documents[cell]) for cell in totals}


@given(
    st.dictionaries(
        st.one_of(st.text(max_size=3), st.sampled_from(["x" * 255, "é" * 200])),
        st.tuples(st.sampled_from([0, 1, 255, 300]), st.sampled_from([1, 254, 255, 256, 0.5, -1, 257.0, 2**40, 1e100])),
    )
)
def test_both_layouts_of_a_block_keep_every_count(terms):
    dense = np.array([[value * (k < size) for k in range(300)] for size, value in terms.values()]).reshape(-1, 300)
    matrix, classes = csr_matrix(dense + 1j * (dense != 0), dtype=complex), tuple(map(str, range(300)))
    counts = Counts(pa.array(list(terms), pa.large_string()), classes, matrix, np.ones(300), 5, "typed", 0.5)
    for pack in (stats.pack, stats.pack_for_transit):
        assert_same_statistic(found := stats.unpack(pack(counts)), counts, exactly=True)
        assert (found.width, found.form, found.dropped) == (5, "typed", 0.5)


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
