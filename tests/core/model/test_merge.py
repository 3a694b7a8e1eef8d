import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_nb import InputError
from spark_nb.core.model.merge import check_addable, merge_states, update_state
from spark_nb.core.model.revise import revise_state
from spark_nb.core.spec import Spec
from spark_nb.local import LocalModel
from tests.helpers import SETUPS, assert_same_scores, assert_same_stats, fit, learn, random_table, split_randomly

UPDATABLE = {name: setup for name, setup in SETUPS.items() if "tfidf" not in name}
REQUESTS = random_table(10**7)


@pytest.mark.parametrize("setup", UPDATABLE.values(), ids=UPDATABLE)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), parts=st.integers(2, 8), data=st.data())
def test_any_split_into_updates_and_merges_gives_the_refit(setup, seed, parts, data):
    table = random_table(seed)
    table = table.filter(table["label"].is_valid())
    pieces = [piece for piece in split_randomly(table, seed, parts) if len(piece)]
    models = [learn(piece, batches=[f"day{i}"], **setup) for i, piece in enumerate(pieces)]
    while len(models) > 1:
        one, other, *models = data.draw(st.permutations(models))
        if data.draw(st.booleans()):
            models.append(update_state(one, other.stats, other.metadata.batches))
        else:
            models.append(merge_states({"one": one, "other": other}))
    assert_same_stats(models[0].stats, learn(table, **setup).stats)
    assert_same_scores(LocalModel(models[0]), fit(table, **setup), REQUESTS)
    assert len(set(models[0].metadata.batches)) == len(pieces)


@pytest.mark.parametrize("setup", UPDATABLE.values(), ids=UPDATABLE)
def test_decay_equals_a_lower_weight_for_the_old_rows(setup):
    old, new = random_table(1), random_table(2)
    decayed = update_state(learn(old, **setup), learn(new, **setup).stats, ["new"], decay=0.25)
    weighted = [rows.append_column("w", [[w] * len(rows)]) for rows, w in ((old, 0.25), (new, 1.0))]
    assert_same_scores(LocalModel(decayed), fit(*weighted, weight="w", **setup), REQUESTS)


def test_a_new_label_is_a_new_class_and_a_rare_term_can_enter():
    first = learn({"t": ["common rare", "common"], "label": [1, 2]}, text=["t"], min_df=2)
    pending = learn({"t": ["rare"], "label": pa.array([0], pa.int32())}, text=["t"]).stats
    second = update_state(first, pending, ["next"])
    assert first.pruned_stats.statistics["text:t"].terms.to_pylist() == ["common"]
    assert sorted(second.pruned_stats.statistics["text:t"].terms.to_pylist()) == ["common", "rare"]
    assert (second.stats.classes.values, second.stats.label_type) == ([0, 1, 2], "bigint")


def test_categories_as_text_join_the_same_categories_typed():
    typed = {"x": [1.0, 2.5], "y": [True, False], "label": ["a", "b"]}
    text = {"x": ["1.0", "2.50"], "y": ["True", "FALSE"], "label": ["a", "b"]}
    roles = {"categorical": ["x", "y"]}
    for first, second in ((typed, text), (text, typed)):
        both = update_state(learn(first, **roles), learn(second, **roles).stats, ["next"])
        assert_same_stats(both.stats, learn(typed, typed, **roles).stats, exactly=True)
        assert fit(first, **roles).predict(pa.table(second)).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"text": ["tokens"]}, "textCols .* differs"),
        ({"text": ["text"], "ngrams": 2}, "ngrams .* differs: 1 against 2"),
        ({"text": ["text"], "stop_words": ["a"]}, "stopWords"),
        ({"text": ["text"], "label": "colour"}, "labelCol"),
        ({"text": ["text"], "batches": ["batch"]}, "both hold batch 'batch'"),
    ],
)
def test_a_merge_names_what_stands_in_its_way(other, message):
    table = random_table(3)
    with pytest.raises(InputError, match=message):
        merge_states({"a": learn(table, text=["text"]), "b": learn(table, **{"batches": ["other"]} | other)})


def test_tfidf_cannot_be_added_to():
    with pytest.raises(InputError, match="change the IDF"):
        check_addable(Spec(text=["t"], term_weight="tfidf"), "updated")


def test_a_batch_with_no_usable_row_is_not_recorded():
    model = learn({"t": ["a"], "label": ["x"]}, text=["t"])
    with pytest.raises(InputError, match="none of the input's 1 rows"):
        update_state(model, learn({"t": ["a"], "label": pa.nulls(1, pa.string())}, text=["t"]).stats, ["b"])


@pytest.mark.parametrize(
    "change",
    [
        {"smoothing": 0.1, "priors": "uniform"},
        {"model_type": "bernoulli", "min_df": 5},
        {"model_type": "complement", "term_weight": "binary", "vocab_size": 4},
    ],
)
def test_a_revision_equals_a_refit(change):
    table = random_table(4)
    known = learn(table, text=["text"], min_df=30)
    found = revise_state(known, known.spec.replace(**{"min_df": None} | change))
    assert_same_scores(LocalModel(found), fit(table, text=["text"], **change), REQUESTS)
    assert not np.allclose(LocalModel(found).predict_proba(REQUESTS), LocalModel(known).predict_proba(REQUESTS))


@pytest.mark.parametrize("change", [{"ngrams": 2}, {"term_weight": "lognorm"}, {"calibrate": True}, {"tune": True}])
def test_a_revision_that_needs_the_data_is_refused(change):
    known = learn(random_table(4), text=["text"])
    with pytest.raises(InputError, match="train a new model"):
        revise_state(known, known.spec.replace(**change))
