"""A real process is killed before each step of publishing in turn, with and without an atomic swap."""

import errno
import os
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

import spark_nb
from spark_nb.app.io import output_commit
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import ConcurrentWriteError, Store
from tests.helpers import killed_at, learn, random_table

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class ObjectStore(LocalFiles):
    """Like S3, it has no swap, and it renames and deletes a folder file by file."""

    def swap_in(self, source, target):
        return False

    def move(self, source, target):
        for name in self.names(source):
            self.move(f"{source}/{name}", f"{target}/{name}")
        if not self.is_folder(source):
            self.write(target, self.read(source))
        self.delete(source)

    def delete(self, path):
        for name in self.names(path):
            self.delete(f"{path}/{name}")
        super().delete(path)


class OnePrefix(ObjectStore):
    """Like credentials for the target alone, it denies the work folder beside it."""

    def write(self, path, data):
        if "%3D1.spark_nb" in path:
            raise PermissionError(errno.EACCES, "denied")
        super().write(path, data)


@contextmanager
def replace_folder(files, target):
    with output_commit.claim(files, target) as replacement:
        yield replacement.folder
        replacement.publish()


def result(name):
    return {"_SUCCESS", *(f"part-{number}-{name}" for number in range(3))}


def write(files, target, name):
    with replace_folder(files, str(target)) as aside:
        Path(aside).mkdir()
        for file in result(name):
            Path(aside, file).touch()


def visible(folder):
    return {path.name for path in folder.glob("[!.]*")}


@pytest.mark.parametrize("files", [LocalFiles(), ObjectStore(), OnePrefix()], ids=["local", "object store", "prefix"])
def test_the_old_output_or_the_new_survives_whole(tmp_path, files):
    outcomes = set()
    for step in count():
        target = tmp_path / str(step) / "dt=1"
        write(files, target, "old")
        died = killed_at(step, lambda target=target: write(files, target, "new"))
        if isinstance(files, ObjectStore):
            if visible(target) not in (result("old"), result("new")):
                assert "_SUCCESS" not in visible(target)
                assert output_commit.is_interrupted(files, str(target))
            killed_at(step % 7, lambda target=target: output_commit.repair(files, str(target)))
            output_commit.repair(files, str(target))
        assert visible(target) in (result("old"), result("new"))
        outcomes.add((died, visible(target) == result("new")))
        write(files, target, "rerun")
        assert visible(target) == result("rerun")
        assert os.listdir(target.parent) == ["dt=1"]
        if not died:
            break
    assert outcomes == {(True, False), (True, True), (False, True)}


def test_the_old_model_or_the_new_survives_whole(tmp_path):
    old, new, rerun = (learn(random_table(seed), text=["text"], min_df=2) for seed in range(3))
    survivors = set()
    for step in count():
        store = Store(LocalFiles(), str(tmp_path / str(step)))
        store.add(old, "train")
        if not killed_at(step, lambda store=store: store.add(new, "train")):
            break
        survivors.add(spark_nb.load(store.root).model_id)
        store.add(rerun, "train")
        assert visible(Path(store.root, "versions")) == {entry.model_id for entry in store.history()}
    assert survivors == {old.model_id, new.model_id}


@pytest.mark.parametrize("files", [LocalFiles(), ObjectStore()], ids=["local", "object store"])
def test_of_two_runs_at_once_the_earlier_stops(tmp_path, files):
    def earlier():
        with replace_folder(files, str(tmp_path / "out")) as aside:
            files.write(f"{aside}/part-0-earlier", b"")
            write(files, tmp_path / "out", "later")
            files.write(f"{aside}/part-1-earlier", b"")

    with pytest.raises(ConcurrentWriteError):
        earlier()
    assert visible(tmp_path / "out") == result("later")
    assert os.listdir(tmp_path) == ["out"]


def test_a_failed_first_write_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), replace_folder(LocalFiles(), str(tmp_path / "a" / "b" / "c")):
        raise ZeroDivisionError
    assert not os.listdir(tmp_path)
