"""Compares paths and Hadoop's globs by their text alone."""

import re
from fnmatch import fnmatchcase

_SAME_STORAGE = {"s3a": "s3", "s3n": "s3", "abfss": "abfs", "wasbs": "wasb"}


def overlap(written: str, other: str) -> bool:
    """Whether one path is the other or lies in it. `other` may be a glob."""
    pairs = zip(_canonical(written).split("/"), _canonical(other).split("/"), strict=False)
    return all(name == pattern or _matches(name, pattern) for name, pattern in pairs)


def covers(location: str, file: str) -> bool:
    """Whether an input, which is a file, a folder or a glob, includes this file."""
    location, file = (re.sub("^file:/+", "/", path) for path in (location, file))
    return _canonical(location).count("/") <= _canonical(file).count("/") and overlap(file, location)


def lies_in(path: str, folder: str) -> bool:
    return f"{_canonical(path)}/".startswith(f"{_canonical(folder)}/")


def _canonical(path: str) -> str:
    """One spelling for the URIs that name one place, such as s3://b/x and s3a://b/x."""
    scheme, separator, rest = path.rstrip("/").partition("://")
    if not separator:
        return scheme
    authority, slash, rest = rest.partition("/")
    return (
        f"{_SAME_STORAGE.get(scheme.lower(), scheme.lower())}://{authority.lower().removesuffix(':8020')}{slash}{rest}"
    )


def _matches(name: str, pattern: str) -> bool:
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        before, after = pattern[: choice.start()], pattern[choice.end() :]
        return any(_matches(name, before + option + after) for option in choice[1].split(","))
    return fnmatchcase(name, pattern.replace("[^", "[!"))  # Hadoop negates a set either way
