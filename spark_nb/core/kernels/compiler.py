"""Compiles a kernel on its first call, for the signature that its annotations give, and caches it on disk."""

import gc
import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial, wraps
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar, get_args

import numba
import numpy as np
from numba import types
from numba.core import caching
from numba.extending import register_jitable
from numpy.typing import NDArray

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

Bytes = Annotated[NDArray[Any], types.Array(types.uint8, 1, "C", readonly=True)]
Ids = Annotated[NDArray[Any], types.Array(types.int32, 1, "C", readonly=True)]
Offsets = Annotated[NDArray[Any], types.Array(types.int64, 1, "C", readonly=True)]
Doubles = Annotated[NDArray[Any], types.Array(types.float64, 1, "C", readonly=True)]
OutBytes = Annotated[NDArray[Any], types.uint8[::1]]
OutIds = Annotated[NDArray[Any], types.int32[::1]]
OutOffsets = Annotated[NDArray[Any], types.int64[::1]]
OutDoubles = Annotated[NDArray[Any], types.float64[::1]]
# These hold int32 or float64, the same in all of one call's arguments. Each type is compiled when it is first met.
Numbers = Annotated[NDArray[Any], partial(types.Array, ndim=1, layout="C", readonly=True)]
OutNumbers = Annotated[NDArray[Any], partial(types.Array, ndim=1, layout="C")]
unsigned = np.uint64  # an index of this type skips the test for a negative one, which counts from the end
_SCALARS = {int: types.int64, bool: types.boolean}

# Nothing is allocated, so there are no references to count. Counting them would cost more than most loops do.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
helper = register_jitable(forceinline=True, **_OPTIONS)  # `njit` would compile it again for each constant argument


@helper
def item(array: NDArray[Any], at: int) -> Any:
    """`array[at]`, for an index that is not negative."""
    return array[unsigned(at)]


def kernel(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    signature = [_SCALARS.get(hint) or get_args(hint)[1] for hint in hints]
    generic = next((index for index, kind in enumerate(signature) if isinstance(kind, partial)), None)

    @cache
    def compiled(dtype: np.dtype[Any] | None) -> Any:
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
        if _cache_folder():
            with suppress(AttributeError, RuntimeError, TypeError):  # a Numba whose cache differs only compiles anew
                dispatcher._cache = _Cache(function)
        with _garbage_collector_paused():
            dispatcher.compile(
                tuple(kind(numba.from_dtype(dtype)) if isinstance(kind, partial) else kind for kind in signature)
            )
        dispatcher.disable_compile()
        if generic is None:  # later calls then skip `call`, which would add a tenth to the time of one short row
            function.__globals__[function.__name__] = dispatcher
        return dispatcher

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Result:
        return compiled(None if generic is None else args[generic].dtype)(*args)

    return call


@contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    """Numba makes so many objects that collecting would take an eighth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _cache_folder() -> Path | None:
    """A folder that only this user can write to, as the cache is pickled. Executors often have no home folder."""
    sources = sorted(file.read_bytes() for file in files(__package__).iterdir() if file.name.endswith(".py"))
    version = hashlib.sha256(repr((sources, numba.__version__, numba.config.BOUNDSCHECK)).encode()).hexdigest()[:16]
    user, home = os.getuid() if hasattr(os, "getuid") else 0, os.getenv("XDG_CACHE_HOME", "~/.cache")
    for parent in (lambda: os.getenv("NUMBA_CACHE_DIR") or Path(home).expanduser(), tempfile.gettempdir):
        with suppress(OSError, RuntimeError):
            (folder := Path(parent(), f"spark_nb-{user}")).mkdir(0o700, parents=True, exist_ok=True)
            status = folder.lstat()
            if status.st_uid == user and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and sources:
                (folder / version).mkdir(exist_ok=True)
                return folder / version
    return None


class _Locator(caching._CacheLocator):
    """Numba's own locators write beside the source, or go by a path, which for a shipped zip changes with each job."""

    def __init__(self, source: str) -> None:
        self._py_file = source

    @classmethod
    def from_function(cls, function: object, source: str) -> "_Locator":
        return cls(source)

    def get_cache_path(self) -> str:
        return str(_cache_folder())

    def get_source_stamp(self) -> int:
        return 0  # the folder's name already changes with the sources

    def get_disambiguator(self) -> str:
        return "kernel"


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    """A full disk or a damaged entry costs a compilation, and never the job."""

    _impl_class = _CacheImpl

    def load_overload(self, signature: object, context: object) -> Any:
        with suppress(Exception):
            # The public method first imports all that Numba can compile, which takes longer than the loading does.
            return self._load_overload(signature, context)

    def save_overload(self, signature: object, result: object) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)
