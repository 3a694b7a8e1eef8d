"""Text to tokens. A token is a span of a buffer until a `Vocabulary` turns it into an id."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core import kernels
from spark_nb.core.arrays import Bytes, Flags, Ints, bytes_of, is_valid, offsets_of, padded
from spark_nb.core.conversions import from_strings, to_numpy
from spark_nb.core.text.normalization import normalize
from spark_nb.core.text.unicode import LATEST_RULE, fold_case
from spark_nb.core.text.vocabulary import JOINER, Spans

_EMPTY = from_strings([""])[0]
_JOINER_IN_TOKEN = "\N{SYMBOL FOR UNIT SEPARATOR}"  # keeps such a token from passing for an n-gram


class Tokens(NamedTuple):
    spans: Spans
    indptr: Ints  # row i holds the tokens from indptr[i] up to indptr[i + 1]
    row_offsets: Ints | None = None  # where each row starts in the buffer, if the tokens still stand in their text


def repair_utf8(strings: pa.Array) -> tuple[pa.Array, Flags]:
    """Strings with U+FFFD in place of invalid UTF-8, and which of them had any."""
    raw = strings.cast(pa.large_binary())
    try:
        plain = bytes_of(raw)[0].max(initial=0) < 0x80  # far quicker than the cast's check of each string
        return raw.view(pa.large_string()) if plain else raw.cast(pa.large_string()), np.zeros(len(raw), bool)
    except pa.ArrowInvalid:
        texts = [cell if cell is None else cell.decode(errors="replace") for cell in raw.to_pylist()]
        clean = pa.array(texts, pa.large_string())
        return clean, to_numpy(pc.not_equal(clean.cast(pa.large_binary()), raw), null=False)


def split(texts: pa.Array, rule: int = LATEST_RULE) -> Tokens:
    """The default tokens of valid UTF-8. A null text has none."""
    # Arrow lets a null keep bytes in the buffer.
    return split_bytes(*bytes_of(texts.fill_null(_EMPTY) if texts.null_count else texts), rule)


def split_bytes(data: Bytes, offsets: Ints, rule: int) -> Tokens:
    text, rows = normalize(data, offsets, rule)
    edges, indptr = np.empty(len(text) + len(rows), np.int32), np.empty(len(rows), np.int64)
    kernels.tokens.split_tokens(text, rows, edges, indptr)
    return Tokens(Spans(text, edges[: 2 * indptr[-1]]), indptr, rows)


def split_by_pattern(texts: Iterable[str | None], pattern: str, rule: int) -> Tokens:
    """The matches of a user's pattern, or of its one group, in the normalised text. This loops in Python."""
    findall, rows, indptr = re.compile(pattern).findall, [], [0]
    for text in texts:
        found = findall(folded := fold_case(text or "", rule))
        if JOINER in folded or not all(found):
            found = [token.replace(JOINER, _JOINER_IN_TOKEN) for token in found if token]
        rows.append(JOINER.join(["", *found]))
        indptr.append(indptr[-1] + len(found))
    data = np.frombuffer(("".join(rows) + JOINER).encode(), np.uint8)
    edges = (data == ord(JOINER)).nonzero()[0].astype(np.int32).repeat(2)[1:-1]
    edges[::2] += 1
    return Tokens(Spans(padded(data), edges), np.array(indptr))


def ready_made(tokens: pa.Array, indptr: Ints) -> Tokens:
    """Tokens taken as they are, less the nulls."""
    if tokens.null_count:
        tokens, indptr = tokens.drop_null(), offsets_of(is_valid(tokens))[indptr]
    if (bytes_of(tokens)[0] == ord(JOINER)).any():
        tokens = pc.replace_substring(tokens, JOINER, _JOINER_IN_TOKEN)
    return Tokens(Spans.of(tokens), indptr)
