"""Text to tokens. A token is a span of a buffer until `Vocabulary` turns it into an id."""

import re
import string
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import Flags, Ints, bytes_of, is_valid, list_parts, offsets_of
from spark_nb.core.text.normalization import fold
from spark_nb.core.text.unicode import normalise
from spark_nb.core.text.vocabulary import JOINER, Spans

_WORD_BYTES = {*(string.ascii_letters + string.digits + "_").encode(), *range(0x80, 0x100)}
_LOWER_OR_BLANK = bytes(byte if byte in _WORD_BYTES else 0 for byte in range(256)).lower()
_NOTHING, _SPACE = pa.scalar(b"", pa.large_binary()), pa.scalar(b" ", pa.large_binary())


class Tokens(NamedTuple):
    spans: Spans
    indptr: Ints  # row i holds the tokens from rows[i] up to rows[i + 1]


def repair_utf8(strings: pa.Array) -> tuple[pa.Array, Flags]:
    """Strings with U+FFFD in place of invalid UTF-8, and which of them had any."""
    raw = strings.cast(pa.large_binary())
    try:
        plain = bytes_of(raw)[0].max(initial=0) < 0x80  # far quicker than the cast's check of each string
        return raw.view(pa.large_string()) if plain else raw.cast(pa.large_string()), np.zeros(len(raw), bool)
    except pa.ArrowInvalid:
        texts = [cell if cell is None else cell.decode(errors="replace") for cell in raw.to_pylist()]
        clean = pa.array(texts, pa.large_string())
        differs = pc.not_equal(clean.cast(pa.large_binary()), raw).fill_null(False)
        return clean, differs.to_numpy(zero_copy_only=False)


def split(texts: pa.Array) -> Tokens:
    """The default tokens of valid UTF-8. A null text has none."""
    led_by_space = pc.binary_join_element_wise(_NOTHING, texts.cast(pa.large_binary()), _SPACE, null_handling="replace")
    data, rows = bytes_of(led_by_space)
    buffer = b"".join([data.data, b" " * 9])
    if not buffer.isascii():
        data, rows = fold(np.frombuffer(buffer, np.uint8), rows)
        buffer = data.tobytes()
    data = np.frombuffer(buffer.translate(_LOWER_OR_BLANK), np.uint8)
    in_word = data != 0
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])  # positions in data[1:]: a start, an end, a start...
    starts = edges[::2].copy()
    return Tokens(Spans(data[1:], starts, edges[1::2] - starts), np.searchsorted(starts, rows))


def split_by_pattern(texts: pa.Array, pattern: str) -> Tokens:
    """The matches of a user's pattern, or of its one group, in the normalised text. This loops in Python."""
    findall = re.compile(pattern).findall
    found = [list(filter(None, findall(normalise(text or "")))) for text in texts.to_pylist()]
    return ready_made(*list_parts(pa.array(found, pa.large_list(pa.large_string()))))


def ready_made(tokens: pa.Array, rows: Ints) -> Tokens:
    """Tokens taken as they are, less the nulls."""
    if tokens.null_count:
        tokens, rows = tokens.drop_null(), offsets_of(is_valid(tokens))[rows]
    if (bytes_of(tokens)[0] == ord(JOINER)).any():  # keep such a token from passing for a bigram
        tokens = pc.replace_substring(tokens, JOINER, "\N{SYMBOL FOR UNIT SEPARATOR}")
    return Tokens(Spans.of(tokens), rows)
