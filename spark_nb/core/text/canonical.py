"""How a typed value is spelled as a category, so that it meets the same value from a text file."""

import pyarrow as pa
import pyarrow.compute as pc

TYPED, TOKENS = "typed", "tokens"  # the forms that a counted column can arrive in, beside "" for plain strings
DATE = r"^\d{4}-\d\d-\d\d"

_WHOLE = r"-?(?:0|[1-9]\d*)"  # 007 is a code, and no number
_RULES = (
    (r"(?i)^true$", "true"),
    (r"(?i)^false$", "false"),
    (rf"^({_WHOLE})\.0+$", r"\1"),
    (rf"^({_WHOLE}\.\d*[1-9])0+$", r"\1"),
    (r"^(\d{4})[/.](\d\d)[/.](\d\d)", r"\1-\2-\3"),
    (rf"({DATE})[T ](\d\d:\d\d:\d\d)(\.\d*[1-9])?\.?0*(?:Z|\+00:00)?$", r"\1 \2\3"),
    (rf"({DATE}) 00:00:00$", r"\1"),
)


def canonicalize(texts: pa.Array) -> pa.Array:
    """Booleans, numbers, dates and times, each in its one spelling. Other texts stay as they are."""
    for pattern, replacement in _RULES:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
