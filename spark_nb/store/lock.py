"""A lock for storage that cannot create a file only if it is absent: S3, and mounts with no hard links.

It needs nothing but consistent listings. A writer announces itself with a file, looks, and goes on only if it is alone.
"""

import random
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spark_nb.store.filesystem import Files

EXPIRY_SECONDS = 120.0  # a holder renews its file many times within this, so an older file is a dead process's
_RENEWALS = 12


@contextmanager
def locked(files: "Files", folder: str, touch: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """Hold the folder's lock. `touch` creates or renews an empty file.

    The context's value raises if the lock has been lost, as when this process was suspended past its expiry.
    """
    locks = f"{folder}/.locks"
    while True:
        name = secrets.token_hex(8)
        mine = f"{locks}/{name}"
        touch(mine)
        try:
            others = files.modified(locks)
            now = others.pop(name, None)  # by the storage's own clock
            if now is not None and all(now - changed > EXPIRY_SECONDS for changed in others.values()):
                for dead in others:
                    files.delete(f"{locks}/{dead}")
                with _renewing(files, mine, touch) as check:
                    yield check
                return
        finally:
            files.delete(mine)
        time.sleep(random.uniform(0.05, 1))


@contextmanager
def _renewing(files: "Files", path: str, touch: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    stop = threading.Event()

    def renew() -> None:
        while not stop.wait(EXPIRY_SECONDS / _RENEWALS):
            with suppress(Exception):  # the next renewal may get through, and `check` tells if none did
                if not files.exists(path):  # making it anew would hide that another writer took over
                    return
                touch(path)

    def check() -> None:
        if not files.exists(path):
            raise TimeoutError(f"the lock {path} expired while this process was stalled; run the command again")

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield check
    finally:
        stop.set()
        thread.join()
