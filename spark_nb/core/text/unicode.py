"""What a token is, character by character. `normalization` applies these rules to whole buffers.

A stored model keeps the rule that it was counted with. Under rule 1, an invisible format character such as the soft
hyphen cuts a word in two. Rule 2 drops those characters first.
"""

import unicodedata
from bisect import bisect_right

LATEST_RULE = 2
_SEPARATING = "\u200b\u200c"  # the zero-width space and non-joiner, which do mark the end of a word
# Where the letters and digits of scripts written without spaces start and stop, from Unicode's Scripts.txt.
_UNSPACED = sorted(
    edge
    for first, last in (
        (0x0E00, 0x0EFF),  # Thai, Lao
        (0x1000, 0x109F), (0xA9E0, 0xA9FF), (0xAA60, 0xAA7F), (0x116D0, 0x116FF),  # Myanmar
        (0x1780, 0x17FF),  # Khmer
        (0x3041, 0x309F), (0x30A1, 0x30FA), (0x30FD, 0x30FF), (0x31F0, 0x31FF), (0x1AFF0, 0x1B16F),  # kana
        (0x3005, 0x3005), (0x3007, 0x3007), (0x3021, 0x3029), (0x3038, 0x303B), (0x3400, 0x4DBF),  # Han
        (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x16FE3, 0x16FE3), (0x16FF2, 0x16FF6), (0x20000, 0x3FFFF),
    )
    for edge in (first, last + 1)
)  # fmt: skip


def _is_dropped(char: str, rule: int) -> bool:
    return rule > 1 and unicodedata.category(char) == "Cf" and char not in _SEPARATING


def fold_case(text: str, rule: int) -> str:
    """NFKC, and then case folding."""
    if not text.isascii():
        text = text.translate({ord(char): None for char in set(text) if _is_dropped(char, rule)})
    return unicodedata.normalize("NFKC", text).casefold()


def attaches(char: str, rule: int) -> bool:
    """Whether a character must be handled together with the one before it.

    Marks must, and so must the few letters that compose with their predecessor: Hangul vowels and
    finals, and one Kirat Rai vowel. Text can be cut before any other character and normalised in pieces.
    """
    if _is_dropped(char, rule):  # what follows it may then compose with what came before
        return True
    first = unicodedata.normalize("NFKD", char)[0]
    return unicodedata.category(first)[0] == "M" or "\u1161" <= first <= "\u11c2" or first == "\U00016d67"


def separate_tokens(text: str, rule: int) -> str:
    """The normalised text, with ASCII for every separator, and spaces around each character that stands alone."""
    pieces, alone = [], False
    for char in fold_case(text, rule).replace("’", "'"):
        category = unicodedata.category(char)
        if category[0] == "M":
            pieces.append(char)
            continue
        in_word = category[0] in "LN" or char == "_"
        was_alone = alone
        alone = category == "So" or (in_word and bisect_right(_UNSPACED, ord(char)) % 2 == 1)
        pieces.append(" " * (alone or was_alone) + (char if in_word or alone or char.isascii() else " "))
    return "".join(pieces) + " " * alone
