"""One value can have several spellings. These functions give each value one, in three degrees of tolerance."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.conversions import to_arrow, to_numpy

TYPED, TOKENS = "typed", "tokens"  # the forms that a counted column can arrive in, beside "" for plain strings
DATE = r"^\d{4}-\d\d-\d\d"

_WHOLE = r"-?(?:0|[1-9]\d*)"  # 007 is a code, and no number
_EXPONENT = rf"^{_WHOLE}(\.\d+)?[eE][-+]?\d{{1,3}}$"
_SAME_VALUE = ((r"(?i)^true$", "true"), (r"(?i)^false$", "false"), (rf"^({_WHOLE})\.0+$", r"\1"))
_SAME_TYPED_VALUE = (
    *_SAME_VALUE,
    (rf"^({_WHOLE}\.\d*[1-9])0+$", r"\1"),
    (r"^(\d{4})[/.](\d\d)[/.](\d\d)", r"\1-\2-\3"),
    (rf"({DATE})[T ](\d\d:\d\d:\d\d)(\.\d*[1-9])?\.?0*(?:Z|\+00:00)?$", r"\1 \2\3"),
    (rf"({DATE}) 00:00:00$", r"\1"),
)


def unify(texts: pa.Array) -> pa.Array:
    """Always one value: a whole number with or without `.0`, and a boolean in any letter case."""
    return _replace(texts, _SAME_VALUE)


def canonicalize(texts: pa.Array) -> pa.Array:
    """Booleans, numbers, dates and times as typed values are spelled, so that text can meet a typed column."""
    return _replace(texts, _SAME_TYPED_VALUE)


def loosen(texts: pa.Array, typed: bool = False) -> pa.Array:
    """Without letter case, stray spaces and full-width forms. Values that then agree may or may not be one."""
    spaced = pc.utf8_trim_whitespace(pc.utf8_lower(pc.utf8_normalize(texts, "NFKC")))
    loose = pc.replace_substring_regex(spaced, r"\s\s+|\t", " ")
    if not typed:
        return unify(loose)
    loose = canonicalize(pc.utf8_upper(loose))  # the T and Z of a time are capitals
    scientific = pc.match_substring_regex(loose, _EXPONENT)
    numbers = spell_doubles(loose.filter(scientific).cast(pa.float64())).cast(loose.type)
    return pc.replace_with_mask(loose, scientific, numbers)


def spell_doubles(values: pa.Array) -> pa.Array:
    numbers = to_numpy(values)
    is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**63)
    integers = to_arrow(np.where(is_whole, numbers, 0).astype(np.int64))
    return pc.if_else(to_arrow(is_whole), integers.cast(pa.string()), values.cast(pa.string()))


def _replace(texts: pa.Array, rules: Sequence[tuple[str, str]]) -> pa.Array:
    """Gives `texts` itself if no rule applies, which one pass finds out."""
    applies = pc.match_substring_regex(texts, "|".join(f"(?:{pattern})" for pattern, _ in rules))
    if not pc.any(applies).as_py():
        return texts
    changed = texts.filter(applies)
    for pattern, replacement in rules:
        changed = pc.replace_substring_regex(changed, pattern, replacement)
    return pc.replace_with_mask(texts, to_arrow(to_numpy(applies, null=False)), changed)
