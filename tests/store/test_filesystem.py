"""Mounts and platforms that fail, or lack something: hard links, file locks, or the fcntl module."""

import errno
import fcntl
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import spark_nb
from spark_nb.store import lock
from spark_nb.store.filesystem import LEASE_SECONDS, LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import learn, random_table


def refusing(code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    return refuse


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO, errno.ESTALE])
@pytest.mark.parametrize("method", ["exists", "is_folder", "check_writable"])
def test_a_path_that_cannot_be_reached_does_not_pass_for_a_missing_one(tmp_path, monkeypatch, method, code):
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", refusing(code))
        with pytest.raises(OSError, match=os.strerror(code)):
            getattr(LocalFiles(), method)(str(tmp_path))


@pytest.fixture
def no_links(monkeypatch):
    monkeypatch.setattr(os, "link", refusing(errno.EPERM))


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOTSUP, errno.ENOSYS])
def test_a_model_is_stored_on_a_mount_with_no_links_and_no_locks(tmp_path, monkeypatch, code):
    monkeypatch.setattr(os, "link", refusing(code))
    monkeypatch.setattr(fcntl, "flock", refusing(errno.ENOSYS))
    for seed in range(2):
        Store(LocalFiles(), str(tmp_path)).add(state := learn(random_table(seed), text=["text"]), "train")
        assert spark_nb.load(tmp_path).model_id == state.model_id


@pytest.mark.usefixtures("no_links")
def test_with_no_links_one_of_several_writers_wins(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        won = list(pool.map(lambda n: LocalFiles().create(str(tmp_path / "entry"), bytes([n])), range(4)))
    assert [n for n in range(4) if won[n]] == list((tmp_path / "entry").read_bytes())


@pytest.mark.usefixtures("no_links")
def test_the_lock_of_a_slow_writer_does_not_expire(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "EXPIRY_SECONDS", 1)
    entry = str(tmp_path / "entry")
    with ThreadPoolExecutor(1) as pool:
        with lock.locked(LocalFiles(), str(tmp_path), lambda path: LocalFiles().write(path, b"")) as check_held:
            other = pool.submit(LocalFiles().create, entry, b"other")
            time.sleep(2.5)
            check_held()
            LocalFiles().write(entry, b"slow")
        assert not other.result()


@pytest.mark.usefixtures("no_links")
def test_the_lock_of_a_stalled_writer_is_taken_over_and_it_is_told(tmp_path):
    with lock.locked(LocalFiles(), str(tmp_path), lambda path: LocalFiles().write(path, b"")) as check_held:
        os.utime(next((tmp_path / ".locks").iterdir()), (0, 0))
        assert LocalFiles().create(str(tmp_path / "entry"), b"")
        with pytest.raises(TimeoutError):
            check_held()


def test_the_lease_of_another_machine_expires_only_with_age(tmp_path):
    (marker := tmp_path / "v.writing").write_bytes(b"another-machine")
    assert not LocalFiles().expired(str(marker))
    os.utime(marker, (0, time.time() - LEASE_SECONDS - 1))
    assert LocalFiles().expired(str(marker))


def test_a_model_loads_without_fcntl(model):
    code = "import sys; sys.modules['fcntl'] = None; import spark_nb; print(spark_nb.load(sys.argv[1]).model_id)"
    done = subprocess.run([sys.executable, "-c", code, model], capture_output=True, text=True)
    assert done.stdout.strip() == spark_nb.load(model).model_id, done.stderr
