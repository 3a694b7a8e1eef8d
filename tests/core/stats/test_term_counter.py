"""The steps that only large vocabularies reach: wide keys, crowded slots, joining shards, and large tables."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from spark_nb.core import stats
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.piles import PlainPile
from spark_nb.core.stats import Counts
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.text.hash_table import GOLDEN, Int64HashTable
from spark_nb.local import LocalModel
from tests.helpers import SETUPS, assert_same_statistic, learn, random_table

IDS = st.sampled_from([1, 2, 2**13 - 1, 2**14, 2**26, 2**28 - 1])  # on both sides of where keys outgrow 32 bits


@given(
    classes=st.sampled_from([1, 2, 5, 16, 65_536]),
    bags=st.lists(st.lists(st.tuples(st.integers(-2, 2), st.lists(IDS, max_size=6)), min_size=1), min_size=1),
)
def test_a_pile_counts_occurrences_and_rows(classes, bags):
    pile, totals, documents = PlainPile(classes), Counter(), Counter()
    for rows in bags:
        codes, lengths = np.array([code % classes for code, _ in rows]), [len(ids) for _, ids in rows]
        ids = np.array([one for _, ids in rows for one in ids], np.int32)
        pile.add(TermIds(np.cumsum([0, *lengths]), ids, np.ones(len(rows), bool)), codes, None)
        for code, terms in rows:
            totals.update((term, code % classes) for term in terms)
            documents.update((term, code % classes) for term in set(terms))
    found = [cell for sums in pile.sums() for cell in zip(*sums, strict=True)]
    assert found == [(*cell, totals[cell], documents[cell]) for cell in sorted(totals)]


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
def test_a_table_too_large_for_the_cache_gives_the_same_scores(monkeypatch, setup):
    model, requests = LocalModel(learn(random_table(0, 200), **SETUPS[setup])), random_table(1)
    expected = model.predict_proba(requests)
    monkeypatch.setattr("spark_nb.core.families.log_table._CACHED_BYTES", 0)
    assert_allclose(model.predict_proba(requests), expected, rtol=1e-12)


@pytest.mark.parametrize("large", [0, 1 << 22])
def test_keys_that_share_a_slot_or_a_tag_keep_their_own_ids(monkeypatch, large):
    monkeypatch.setattr("spark_nb.core.text.hash_table._LARGE", large)
    mixed = [slot << 52 | tag for slot in (0, 1, 2, 4095) for tag in range(40)]
    keys = np.array([value * pow(int(GOLDEN), -1, 2**64) % 2**64 for value in mixed], np.uint64)
    table = Int64HashTable()
    ids = table.add(keys[::3])
    assert table.keys[ids].tolist() == keys[::3].tolist()
    assert table.find(keys).tolist() == [0 if place % 3 else ids[place // 3] for place in range(len(keys))]
