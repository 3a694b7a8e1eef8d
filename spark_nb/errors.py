"""The errors that a user is meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in the arguments, config, data or stored model. The message is one line: cause, then fix."""


class NoRows(InputError):
    """The input is empty, which is what a late upstream table looks like."""

    def __init__(self, what: str = "the input") -> None:
        super().__init__(f"{what} has no rows; check its source and any filter, or pass --allow-empty")


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of an error message about a misspelt name: the closest known name, or else the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[close[0]]!r}?"
    names = [repr(candidate) for candidate in by_folded.values()]
    return f"choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}"
