"""The one thing that can keep two statistics from merging: vectors of different sizes."""

from collections.abc import Iterable

from spark_nb.errors import InputError


def common_width(widths: Iterable[int]) -> int:
    """The size that all parts agree on. A part that has seen no vector has 0."""
    known = sorted(set(widths) - {0})
    if len(known) > 1:
        raise InputError(
            f"the features column holds vectors of size {known[0]} and of size {known[1]}; "
            "build all vectors with the same features"
        )
    return known[0] if known else 0
