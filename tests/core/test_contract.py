"""The rules that every family obeys."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from spark_nb.core import stats
from spark_nb.core.aggregation import partition
from spark_nb.core.aggregation.partition import FLUSH_BYTES
from spark_nb.core.columns import text
from spark_nb.core.families import FAMILIES
from spark_nb.core.kinds import terms
from spark_nb.core.spec import KINDS, Spec
from tests.helpers import (
    SETUPS,
    assert_same_scores,
    assert_same_statistic,
    assert_same_stats,
    fit,
    learn,
    random_table,
    split_randomly,
)

seeds = st.integers(0, 10**6)
every_setup = pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
REQUESTS = random_table(10**7)


def test_the_setups_cover_the_registry():
    assert {group.family for setup in SETUPS.values() for group in Spec(**setup).groups} == {*FAMILIES, *KINDS} - {
        "text",
        "features",
    }


@every_setup
@settings(max_examples=8)
@given(seed=seeds, parts=st.integers(2, 30), weight=st.sampled_from([None, "weight"]))
def test_any_partitioning_and_order_gives_the_same_model(setup, seed, parts, weight):
    table, setup = random_table(seed), setup | {"weight": weight}
    pieces = split_randomly(table, seed, parts)
    whole_numbers = setup.get("term_weight") not in ("lognorm", "tfidf")
    assert_same_stats(learn(*pieces, **setup).stats, learn(table, **setup).stats, exactly=whole_numbers)
    assert_same_scores(fit(*pieces, **setup), fit(table, **setup), REQUESTS)


@every_setup
@settings(max_examples=6)
@given(seed=seeds)
def test_merging_is_associative_and_commutative(setup, seed):
    summaries = [learn(random_table(seed + i, 12), **setup).stats.statistics for i in range(3)]
    for key in summaries[0]:
        a, b, c = (summary[key] for summary in summaries)
        assert_same_statistic(stats.merge([a, b]), stats.merge([b, a]))
        assert_same_statistic(stats.merge([stats.merge([a, b]), c]), stats.merge([a, stats.merge([b, c])]))


@every_setup
@pytest.mark.parametrize("weight", [None, "weight"])
def test_flushing_and_chunking_change_nothing(setup, weight, monkeypatch):
    table = random_table(1, 200)
    expected = fit(table, weight=weight, **setup).predict_proba(REQUESTS)
    for module, name, value in [
        (text, "CHUNK_BYTES", 50),
        (terms, "BUFFERED_ENTRIES", 8),
        (partition, "MOST_ROWS", 31),
    ]:
        monkeypatch.setattr(module, name, value)
    for flush_at in (FLUSH_BYTES, 0):
        monkeypatch.setattr(partition, "FLUSH_BYTES", flush_at)
        assert_allclose(fit(table, weight=weight, **setup).predict_proba(REQUESTS), expected, rtol=1e-9)


@every_setup
@settings(max_examples=5)
@given(seed=seeds)
def test_a_weight_equals_repeated_rows(setup, seed):
    table = random_table(seed)
    repeated = table.take(np.repeat(np.arange(len(table)), table["weight"].to_numpy().astype(int)))
    assert_same_scores(fit(table, weight="weight", **setup), fit(repeated, **setup), REQUESTS)


@every_setup
def test_a_row_with_no_evidence_gets_the_prior(setup):
    table = random_table(2)
    labels = table["label"].drop_null().to_pylist()
    blank = pa.table({field.name: pa.nulls(1, field.type) for field in table.schema})
    prior = [labels.count(label) / len(labels) for label in "abc"]
    assert_allclose(fit(table, **setup).predict_proba(pa.concat_tables([REQUESTS, blank]))[-1], prior)
    assert_allclose(fit(table, **setup).predict_proba(blank), [prior])


@every_setup
def test_columns_that_training_never_saw_filled_give_the_prior(setup):
    table = random_table(3)
    blank = {field.name: pa.nulls(4, field.type) for field in table.schema} | {"label": list("abbb")}
    assert_allclose(fit(blank, **setup).predict_proba(REQUESTS), [[0.25, 0.75]] * len(REQUESTS))


@every_setup
@settings(max_examples=10)
@given(seed=seeds, rows=st.integers(4, 12))
def test_no_smoothing_still_gives_probabilities(setup, seed, rows):
    families = {group.family for group in Spec(**setup).groups}
    none = {"smoothing": 0} if families != {"gaussian"} else {"var_smoothing": 0}
    found = fit(random_table(seed, rows), random_table(0, 3), **setup, **none).predict_proba(REQUESTS)
    assert (found >= 0).all()
    assert_allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("name", ["multinomial", "bernoulli", "bernoulli-vector", "categorical", "poisson"])
def test_no_smoothing_is_the_limit_of_little_smoothing(name):
    table = random_table(4, 25)
    seen = table.filter(table["label"].is_valid())  # each of these rows is possible under its own class
    exact, near = (fit(table, smoothing=alpha, **SETUPS[name]).predict_proba(seen) for alpha in (0, 1e-13))
    assert_allclose(exact, near, atol=1e-8)


def test_a_mixed_model_is_the_sum_of_its_columns():
    table = random_table(5)
    alone = [
        fit(table, priors="uniform", **{role: names}).predict_proba(REQUESTS) for role, names in SETUPS["mixed"].items()
    ]
    product = np.prod(alone, axis=0)
    mixed = fit(table, priors="uniform", **SETUPS["mixed"]).predict_proba(REQUESTS)
    assert_allclose(mixed, product / product.sum(axis=1, keepdims=True), rtol=1e-9)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_shards_merge_back_into_the_whole(count):
    counts = learn(random_table(6), text=["text"], ngrams=2).stats.statistics["text:text"]
    assert_same_statistic(stats.Counts.stack([part for _, part in counts.shards(count)]), counts, exactly=True)


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("multinomial", "smoothing"),
        ("bernoulli", "smoothing"),
        ("complement", "smoothing"),
        ("gaussian", "var_smoothing"),
    ],
)
def test_the_largest_smoothing_drowns_the_counts(name, setting):
    model = fit(random_table(0), **SETUPS[name] | {setting: 1e308, "prior_smoothing": 1e308})
    assert_allclose(model.predict_proba(REQUESTS), 1 / 3)
