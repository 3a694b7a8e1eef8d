import json
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import spark_nb
from spark_nb import InputError
from spark_nb.core.ids import new_id
from spark_nb.core.stats import Moments, Statistic
from spark_nb.local import LocalModel
from spark_nb.store import format
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import ConcurrentWriteError, Store
from tests.helpers import SETUPS, assert_same_scores, assert_same_stats, learn, random_table

TABLE = random_table(0)


@pytest.fixture
def store(tmp_path):
    return Store(LocalFiles(), str(tmp_path / "model"))


def another(**settings):
    return learn(TABLE, **SETUPS["mixed"], **settings)


@pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
def test_a_version_keeps_the_unpruned_statistics(store, setup):
    state = learn(TABLE, **setup)
    store.add(state, "train")
    loaded = store.open().state()
    assert (loaded.spec, loaded.metadata, loaded.model_id) == (state.spec, state.metadata, state.model_id)
    assert_same_stats(loaded.stats, state.stats, exactly=True)
    assert_same_scores(spark_nb.load(store.root), LocalModel(state), TABLE)


def test_damage_to_any_file_is_an_error_or_harmless(store, tmp_path):
    store.add(another(min_df=2), "train")
    for file in [path for path in tmp_path.rglob("*") if path.is_file()]:
        assert file.suffix in (".json", ".parquet")
        good = file.read_bytes()
        middle = len(good) // 2
        for bad in (b"", good[:middle], good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :], None):
            file.unlink() if bad is None else file.write_bytes(bad)
            with pytest.raises(InputError, match=r"damaged|no model"):
                store.open().state(to_score=file.parent.name == "pruned")
        file.write_bytes(good)


@pytest.mark.parametrize("pattern", ["manifest.json", "0*.json"])
def test_a_newer_format_asks_for_an_upgrade(store, tmp_path, pattern):
    store.add(another(), "train")
    file = next(tmp_path.rglob(pattern))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99, "novelty": 1}))
    with pytest.raises(InputError, match=r"format 99.*upgrade"):
        store.open()


def test_writers_at_once_all_keep_their_versions(store):
    versions = [replace(another(), model_id=new_id()) for _ in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda state: store.add(state, "train"), versions))
    assert sorted(entry.model_id for entry in store.history()) == sorted(version.model_id for version in versions)
    assert all(store.open(version.model_id).state().classifier for version in versions)


def test_a_writer_that_builds_on_a_stale_version_is_turned_away(store):
    store.add(another(), "train")
    store.add(winner := another(), "update", after=1)
    with pytest.raises(ConcurrentWriteError):
        store.add(another(), "update", after=1)
    assert store.open().manifest.model_id == winner.model_id
    assert len(store.files.names(f"{store.root}/versions")) == 2


def test_the_next_writer_removes_a_dead_draft_and_spares_a_live_one(store):
    for name in ("dead.writing", "dead/statistics/part"):
        store.files.write(store.folder_of(name), b"")
    with store.drafting("live"):
        store.files.write(store.folder_of("live/part"), b"")
        store.add(state := another(), "train")
        assert store.files.names(f"{store.root}/versions") == [state.model_id, "live", "live.writing"]


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    (tmp_path / "data.parquet").touch()
    with pytest.raises(InputError, match="not a model folder"):
        Store(LocalFiles(), str(tmp_path)).add(another(), "train")
    assert [path.name for path in tmp_path.iterdir()] == ["data.parquet"]


def test_loading_and_scoring_import_no_pyspark(store):
    store.add(learn(TABLE, text=["text"]), "train")
    code = "import sys; sys.modules['pyspark'] = None; import spark_nb; "
    code += "print(spark_nb.load(sys.argv[1]).predict([{'text': 'a'}]))"
    found = subprocess.run([sys.executable, "-c", code, store.root], capture_output=True, text=True, check=True)
    assert found.stdout.strip() == str(spark_nb.load(store.root).predict([{"text": "a"}]))


def rewrite_manifest(store, change):
    """As another release would have written it, with a sound checksum."""
    version = store.open()
    document = json.loads(store.files.read(path := version.path_of("manifest.json")))
    change(document)
    store.files.write(path, data := json.dumps(document).encode())
    store.point_to(replace(version.entry, manifest=format.checksum(data)))


@pytest.mark.parametrize(
    "change",
    [
        lambda document: document.update(novelty=1),
        lambda document: document["settings"].update(novelty=1),
        lambda document: document["settings"].update(model_type="novelty"),
        lambda document: document.update(calibration={"novelty": 1}),
    ],
)
def test_anything_unknown_asks_for_an_upgrade(store, change):
    store.add(another(), "train")
    rewrite_manifest(store, change)
    with pytest.raises(InputError, match=r"this model needs a newer spark_nb.*novelty"):
        spark_nb.load(store.root)


def test_an_unknown_kind_of_statistic_asks_for_an_upgrade(store, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(Moments, "KIND", "Novelty")
        newer.setitem(Statistic.BY_KIND, "Novelty", Moments)
        store.add(another(), "train")
    with pytest.raises(InputError, match=r"this model needs a newer spark_nb.*Novelty"):
        spark_nb.load(store.root)


def test_another_version_of_unicode_is_pointed_out(nb, store):
    store.add(another(), "train")
    (manifest,) = Path(store.root).glob("versions/*/manifest.json")
    assert json.loads(manifest.read_text()).get("unicode_version") == unicodedata.unidata_version
    rewrite_manifest(store, lambda document: document.update(unicode_version="9.0.0"))
    with pytest.warns(UserWarning, match="counted under Unicode 9.0.0"):
        spark_nb.load(store.root)
    assert nb.run("inspect", "--model", store.root).err.count("warning: the model's text was counted under") == 1
