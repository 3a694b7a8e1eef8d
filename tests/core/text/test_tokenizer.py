import sys
import unicodedata
from itertools import pairwise

import pyarrow as pa
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_nb.core.text import tokenizer
from spark_nb.core.text.unicode import attaches
from spark_nb.core.text.vocabulary import Vocabulary
from tests.helpers import plain_tokens as tokens_under_rule_1

AWKWARD = (
    "aE =<_9\0\n\x1féßİǅﬁ½㈱™ｶﾞー々我あวัำ\u0301\u0323\u0338\u0345\u1100\u1161\u11a8가ㅏ\u0b47\u0b3e🙂\ufe0f\u200d\xa0´"
    "\xad\u200b\u200c\u2060\ufeff’H\u0331\u0307Жж"
)


def settled(char):
    """Assigned, and of one category in Python's Unicode version and in the regex module's."""
    category = unicodedata.category(char)
    return category not in ("Cn", "Cs", "Co") and regex.match(rf"\p{{{category}}}", char)


def plain_tokens(text, rule=2):
    return tokens_under_rule_1(regex.sub(r"(?V1)[\p{Cf}--[\u200b\u200c]]", "", text) if rule == 2 else text)


def fast_tokens(texts, rule=2):
    tokens, vocabulary = tokenizer.split(pa.array(texts, pa.string()), rule), Vocabulary()
    words = vocabulary.decode(vocabulary.ids(tokens.spans, add=True)).to_pylist()
    return [words[start:stop] for start, stop in pairwise(tokens.indptr)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't RE-send it, $5 now_2!", "don t re send it 5 now_2"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("我爱NLP。", "我 爱 nlp"),
        ("re\u0301sume\u0301 ＡＢＣ", "résumé abc"),
        ("Straße STRASSE", "strasse strasse"),
        ("pr\xadize \ufeffwin\u200e a\u200bb c\u200cd e\u200d\u0301", "prize win a b c d é"),
        ("x" * 63 + " " + "y" * 64 + " z" * 40 + "w" * 200, "x" * 63 + " " + "y" * 64 + " z" * 40 + "w" * 200),
        ("สวัสดี", "ส วั ส ดี"),
        ("a\xa0b—c 🙂🙂d", "a b c 🙂 🙂 d"),
    ],
)
def test_known_tokens(text, expected):
    assert fast_tokens([text]) == [expected.split()]


@settings(max_examples=400)
@given(st.lists(st.none() | st.text(AWKWARD, max_size=40) | st.text(st.characters().filter(settled)), max_size=6))
def test_equals_the_plain_regex(texts):
    assert fast_tokens(texts, 1) == [plain_tokens(text or "", 1) for text in texts]
    assert fast_tokens(texts) == [plain_tokens(text or "") for text in texts]


@pytest.mark.parametrize("text", ["E\u0301", "ж\u0301Ж", "\u0301\u0301a", "วั้ส", "🙂\ufe0f🙂", "\u1100\u1161\u11a8"])
def test_a_cluster_can_cross_a_block_of_64_bytes_but_not_the_end_of_a_row(text):
    texts = [row for length in range(48, 66) for row in ("x" * length + text, "\u0301" + text, "")]
    assert fast_tokens(texts) == list(map(plain_tokens, texts))


def test_every_character_equals_the_plain_regex():
    texts = [f"a{char}{char}b" for char in map(chr, range(sys.maxunicode + 1)) if settled(char)]
    assert [text for text, found in zip(texts, fast_tokens(texts), strict=True) if found != plain_tokens(text)] == []


def test_whatever_composes_with_its_predecessor_attaches():
    for char in map(chr, range(0x20000)):
        parts = unicodedata.normalize("NFD", char)
        if len(parts) > 1 and unicodedata.normalize("NFC", parts) == char:
            assert all(attaches(part, 1) for part in parts[1:]), hex(ord(char))


@given(st.lists(st.binary(max_size=12), min_size=1, max_size=5))
def test_invalid_utf8_reads_as_the_replacement_character(cells):
    texts, invalid = tokenizer.repair_utf8(pa.array(cells, pa.binary()).view(pa.string()))
    assert texts.to_pylist() == [cell.decode(errors="replace") for cell in cells]
    assert invalid.tolist() == [cell.decode(errors="replace").encode() != cell for cell in cells]
