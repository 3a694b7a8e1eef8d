"""Staging, promotion, rollback and pruning. None of them needs a JVM."""

import json
import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

import spark_nb
from spark_nb.core.ids import new_id
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.history import promote, roll_back
from spark_nb.store.retention import Retention, prune
from spark_nb.store.versions import ConcurrentWriteError, Store
from tests.helpers import assert_same_scores, fit, killed_at, learn, random_table

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
TABLE = random_table(0)
STATE = learn(TABLE, text=["text"], min_df=2)


@pytest.fixture
def store(tmp_path):
    return Store(LocalFiles(), str(tmp_path / "model"))


def add(store, number=1, **options):
    states = [STATE.with_new_id() for _ in range(number)]
    for state in states:
        store.add(state, "train", **options)
    return [state.model_id for state in states]


def parquet_files(store):
    return sorted(name for _, _, names in os.walk(store.root) for name in names if name.endswith(".parquet"))


def test_ids_sort_by_age():
    ids = [new_id() for _ in range(1000)]
    assert sorted(ids) == ids


def test_prune_spares_the_current_and_the_staged_and_rollback_still_works(nb, store):
    (staged,), ids, model = add(store, stage=True), add(store, 6), ["--model", store.root]
    assert nb.ok("prune", *model, "--keep-versions", 3, "--dry-run")["removed"] == ids[:3]
    assert len(store.names()) == 7
    nb.ok("rollback", *model, "--model-version", ids[1])
    assert nb.ok("prune", *model, "--keep-versions", 3)["removed"] == ids[2:5]
    assert store.names() == [staged, ids[0], ids[1], ids[5]]
    assert nb.ok("rollback", *model)["model_id"] == ids[0]
    assert "was deleted" in nb.refused("rollback", *model, "--model-version", ids[3])
    assert "is not staged" in nb.refused("prune", *model, "--discard", ids[0])
    assert nb.ok("prune", *model, "--discard", staged)["removed"] == [staged]
    assert store.staged() == []


def test_rollback_passes_over_pruned_versions(nb, store):
    ids = add(store, 3)
    store.files.delete(store.folder_of(ids[1]))
    assert roll_back(store)["model_id"] == ids[0]
    roll_back(store, ids[2])
    prune(store, Retention(1))
    assert "were deleted" in nb.refused("rollback", "--model", store.root)


def test_a_staged_version_is_current_only_once_promoted(nb, store):
    (first,), model = add(store, stage=True), ["--model", store.root]
    assert f"promote {first}" in nb.refused("revise", *model, "--smoothing", 2)
    assert nb.ok("inspect", *model)["current"] is None
    assert nb.ok("promote", *model, "--model-version", first)["previous"] is None
    staged = nb.ok("revise", *model, "--smoothing", 2, "--stage")["model_id"]
    assert (spark_nb.load(store.root).model_id, spark_nb.load(store.root, staged).model_id) == (first, staged)
    later = replace(STATE, metadata=STATE.metadata.plus(["monday"])).with_new_id()
    store.add(later, "update")
    outcome = nb.run("promote", *model, "--model-version", staged)
    assert (outcome.report["model_id"], store.staged()) == (staged, [])
    assert "lacks batch monday" in outcome.err
    assert nb.ok("rollback", *model)["model_id"] == later.model_id


def test_a_revision_shares_statistics_that_outlive_their_version(nb, store):
    (first,), model = add(store), ["--model", store.root, "--keep-versions", 1]
    files = parquet_files(store)
    for smoothing in (2, 3):
        nb.ok("revise", *model, "--smoothing", smoothing)
    assert (parquet_files(store), store.has(first)) == (files, False)
    nb.ok("revise", *model, "--min-df", 30)
    assert os.listdir(store.folder_of(first)) == ["statistics"]
    nb.ok("revise", *model, "--unset", "min-df")
    assert_same_scores(spark_nb.load(store.root), fit(TABLE, text=["text"], smoothing=3), TABLE)
    (last,) = add(store)
    prune(store, Retention(1))
    assert store.names() == [last]


def test_on_remote_storage_a_version_stays_for_some_hours_after_it_was_replaced(store, tmp_path):
    class Remote:
        def __getattr__(self, name):
            return getattr(LocalFiles(), name)

    ids, remote = add(store, 4), Store(Remote(), store.root)
    assert prune(remote, Retention(1))["removed"] == []
    for file in sorted((tmp_path / "model" / "log").glob("*.json"))[:3]:
        time = f"{datetime.now(UTC) - timedelta(days=2):%Y-%m-%dT%H:%M:%SZ}"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"time": time}))
    assert prune(remote, Retention(1))["kept"] == {ids[2]: "a run may still be reading it", ids[3]: "current"}


def test_pruning_and_a_rollback_never_both_get_their_version(store):
    ids = add(store, 3)
    with store.holding(ids[0]):
        assert prune(store, Retention(1))["removed"] == [ids[1]]
    store.files.write(store.folder_of(f"{ids[0]}.pruning"), b"")
    with pytest.raises(ConcurrentWriteError, match="being pruned"):
        roll_back(store, ids[0])


@pytest.mark.parametrize(("entries", "deleted"), [(255, ()), (256, ()), (700, (512, 513)), (100_000, ())])
def test_the_head_of_a_long_log_is_found_in_few_requests(store, entries, deleted):
    requests = []

    class Numbered(LocalFiles):
        def exists(self, path):
            requests.append(path)
            return (number := int(path[-15:-5])) <= entries and number not in deleted

        def names(self, folder):
            assert entries < 256
            return [f"{number + 1:010}.json" for number in range(entries)]

    assert Store(Numbered(), store.root).head() == entries
    assert len(requests) < 50


def test_pruning_is_killed_before_each_of_its_changes_to_the_disk(nb, tmp_path):
    for step in count():
        store = Store(LocalFiles(), str(tmp_path / str(step)))
        (staged,), _ = add(store, stage=True), add(store, 2)
        kept = [nb.ok("revise", "--model", store.root, "--smoothing", value)["model_id"] for value in (2, 3)]
        died = killed_at(step, lambda store=store: prune(store, Retention(2)))
        assert all(store.open(name).state().classifier for name in (staged, *kept))
        assert roll_back(store)["model_id"] == kept[0]
        roll_back(store, kept[1])
        prune(store, Retention(2))
        assert [name for name in store.names() if name[0] != "." and store.has(name)] == [staged, *kept]
        assert len(parquet_files(store)) == 4
        if not died:
            break
    assert step > 5


def test_promotion_is_killed_before_each_of_its_changes_to_the_disk(tmp_path):
    survived = set()
    for step in count():
        store = Store(LocalFiles(), str(tmp_path / str(step)))
        (old,), (new,) = add(store), add(store, stage=True)
        died = killed_at(step, lambda store=store, new=new: promote(store, new))
        prune(store, Retention(1))
        current = spark_nb.load(store.root).model_id
        survived.add((died, current == new))
        assert [entry.model_id for entry in store.staged()] == [new] * (current == old)
        promote(store, new)
        assert ([entry.model_id for entry in store.history()], store.staged()) == ([old, new], [])
        if not died:
            break
    assert survived == {(True, False), (True, True), (False, True)}
