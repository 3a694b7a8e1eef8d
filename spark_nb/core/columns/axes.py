"""A column as an axis of a histogram: its distinct numbers and categories, and each row's key among them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core import kernels
from spark_nb.core.arrays import Floats, Ints, once_for_each_array
from spark_nb.core.columns.categories import LooseIndex, categories
from spark_nb.core.columns.numbers import doubles
from spark_nb.core.columns.types import is_number, is_string
from spark_nb.core.conversions import to_arrow, to_numpy
from spark_nb.core.stats.histogram import Axis, find_texts, truncate
from spark_nb.core.text.canonical import canonicalize

_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d\d?)?$"  # 007 is a code, and no number


@once_for_each_array  # a column can be in dozens of pairs
def read_axis(column: pa.Array, categorical: bool, shift: int = 0) -> tuple[Axis, Ints]:
    """The keys are -1 for missing cells. A text that spells a number is that number, unless `categorical`."""
    if _holds_numbers(column, categorical):
        values = doubles(column)
        encoded = to_arrow(truncate(values, shift), null=~np.isfinite(values)).dictionary_encode()
        return Axis(to_numpy(encoded.dictionary), shift), to_numpy(encoded.indices, null=-1)
    texts, codes, _ = categories(column)
    texts = canonicalize(texts).cast(pa.large_string())
    numeric = np.zeros(len(texts), bool)
    if is_string(column.type) and not categorical:
        numeric = to_numpy(pc.match_substring_regex(texts, _NUMBER))
    numbers = np.nan_to_num(doubles(texts.filter(to_arrow(numeric))))
    keys = np.where(numeric, numeric.cumsum(), len(numbers) + (~numeric).cumsum()) - 1
    return Axis(numbers, shift, texts.filter(to_arrow(~numeric))), np.append(keys, -1).take(codes)


class AxisIndex:
    """Finds the key of a trained axis for any value. A number that training did not see gets the nearest key."""

    def __init__(self, axis: Axis, categorical: bool) -> None:
        self.axis, self._categorical = axis, categorical
        self._found: dict[str, int] = {}  # the keys of the texts that single rows have had
        lows, highs = axis.ranges()
        self.edges: Floats = np.maximum(highs[:-1] / 2 + lows[1:] / 2, np.nextafter(highs[:-1], np.inf))

    def find(self, column: pa.Array) -> tuple[Ints, int]:
        """Each row's key, or -1 if its cell is missing or an unseen category; and how many are missing."""
        if _holds_numbers(column, self._categorical):
            values = doubles(column)
            return self._of_numbers(values), int(np.count_nonzero(~np.isfinite(values)))
        own, keys = read_axis(column, self._categorical)
        texts = find_texts(own.texts, self.axis.texts)
        if len(unknown := np.flatnonzero(texts < 0)):
            texts[unknown] = LooseIndex(self.axis.texts, typed=True).find(own.texts.take(to_arrow(unknown)))
        texts = np.where(texts < len(self.axis.texts), texts + len(self.axis.numbers), -1)
        return np.concatenate([self._of_numbers(own.numbers), texts, [-1]]).take(keys), int(np.count_nonzero(keys < 0))

    def find_one(self, value: Any) -> int | None:
        """The key of one Python value, or None if it takes the conversions of `find`."""
        if value is None:
            return -1
        if type(value) is str and value.isprintable():  # which a lone surrogate is not
            if value not in self._found and (index := self.axis.texts.index(value).as_py()) >= 0:
                self._found[value] = index + len(self.axis.numbers)
            return self._found.get(value)
        if self._categorical or type(value) not in (int, float) or not -(2**53) <= value <= 2**53:
            return None
        return int(self.edges.searchsorted(value, "right")) if len(self.axis.numbers) else -1

    def bin_names(self, bins: Ints, wanted: Ints) -> Sequence[str]:
        """The value or the range of each wanted bin. `bins` gives each key's."""
        count = len(self.axis.numbers)
        edges = np.concatenate([[-np.inf], self.edges, [np.inf]])
        firsts, ends = np.searchsorted(bins, wanted), np.searchsorted(bins, wanted, "right")
        return [
            self.axis.texts[first - count].as_py() if first >= count else _range_name(edges[first], edges[end])
            for first, end in zip(firsts.tolist(), ends.tolist(), strict=True)
        ]

    def _of_numbers(self, values: Floats) -> Ints:
        keys = np.full(len(values), -1)
        if len(self.axis.numbers):
            kernels.search.find_bins(self.edges, np.ascontiguousarray(values), keys)
        return keys


def _holds_numbers(column: pa.Array, categorical: bool) -> bool:
    return not categorical and is_number(column.type) and not pa.types.is_boolean(column.type)


def _range_name(low: float, high: float) -> str:
    return f"[{low + 0:.15g}, {high + 0:.15g})".replace("[-inf", "(-inf")
