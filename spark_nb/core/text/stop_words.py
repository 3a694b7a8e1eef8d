"""Finds the stop words among tokens. A listed word removes only itself: `won't` leaves `won` alone."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from spark_nb.core import kernels
from spark_nb.core.arrays import Flags
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.core.text import tokenizer
from spark_nb.core.text.tokenizer import Tokens
from spark_nb.core.text.unicode import fold_case
from spark_nb.core.text.vocabulary import Spans, Vocabulary
from spark_nb.errors import InputError

# The list that Spark's StopWordsRemover has, which comes from the Snowball project by way of PostgreSQL and NLTK.
# Stored models name it, so it never changes.
_ENGLISH = """
i me my myself we our ours ourselves you your yours yourself yourselves he him his himself she her hers herself it its
itself they them their theirs themselves what which who whom this that these those am is are was were be been being
have has had having do does did doing a an the and but if or because as until while of at by for with about against
between into through during before after above below to from up down in out on off over under again further then once
here there when where why how all any both each few more most other some such no nor not only own same so than too very
s t can will just don should now i'll you'll he'll she'll we'll they'll i'd you'd he'd she'd we'd they'd i'm you're
he's she's it's we're they're i've we've you've they've isn't aren't wasn't weren't haven't hasn't hadn't don't doesn't
didn't won't wouldn't shan't shouldn't mustn't can't couldn't cannot could here's how's let's ought that's there's
what's when's where's who's why's would
"""
_OTHER_LANGUAGES = """
arabic chinese czech danish dutch finnish french german greek hebrew hindi hungarian indonesian italian japanese korean
norwegian polish portuguese romanian russian spanish swedish thai turkish ukrainian vietnamese
"""
_ROOM = 4096  # in a table that is nearly empty, the first slot tells that a token is no stop word


def listed_words(spec: Spec) -> list[str]:
    """The stop words, with a built-in list in place of its name. `=english` is the word itself."""
    if spec.token_rule == 1:
        return list(spec.stop_words)
    words, others = [], _OTHER_LANGUAGES.split()
    for word in spec.stop_words:
        if word.lower() in others:
            raise InputError(
                f"{named('stop_words')} has a built-in list for english only, and none for {word.lower()}; give the "
                f"words, which Spark's StopWordsRemover.loadDefaultStopWords has for many languages, or write ={word} "
                "for this word itself"
            )
        escaped = word.startswith("=") and word[1:].lower() in ("english", *others)
        words += _ENGLISH.split() if word.lower() == "english" else [word[escaped:]]
    return words


class StopWords:
    def __init__(self, spec: Spec, ready_made: bool) -> None:
        """`ready_made` is for tokens that came as an array, or from a pattern, and not from the tokeniser."""
        words, rule = listed_words(spec), spec.token_rule
        self._words, self._first_tokens = Vocabulary(_ROOM), Vocabulary(_ROOM)
        self._shapes: set[tuple[int, int, int]] = set()  # the bytes before a phrase's tokens, their number, and after
        if ready_made:
            self._add(self._words, [fold_case(word, rule) for word in words] if spec.token_pattern else words)
            return
        tokens = tokenizer.split(pa.array(words, pa.large_string()), rule)
        if rule == 1:  # each token of a listed word is a stop word
            self._words.ids(tokens.spans, add=True)
        else:
            self._add_phrases(tokens)

    def find(self, tokens: Tokens) -> Flags:
        found = self._words.ids(tokens.spans, add=False) < self._words.size
        if not self._shapes:
            return found
        assert tokens.row_offsets is not None
        (data, edges, _), starters = tokens.spans, self._first_tokens.ids(tokens.spans, add=False)
        phrases, firsts = np.empty_like(edges), np.empty(len(found), np.int64)
        for before, length, after in self._shapes:
            count = kernels.tokens.list_phrases(
                edges, tokens.indptr, tokens.row_offsets, starters, self._first_tokens.size,
                before, length, after, phrases, firsts,
            )  # fmt: skip
            listed = self._words.ids(Spans(data, phrases[: 2 * count]), add=False) < self._words.size
            if len(matches := firsts[:count][listed]):
                found[matches[:, None] + np.arange(length)] = True
        return found

    def _add_phrases(self, tokens: Tokens) -> None:
        """A word such as `won't` or `c++` is matched whole, with its punctuation, in the normalised text."""
        assert tokens.row_offsets is not None
        (data, edges, _), words, firsts = tokens.spans, [], []
        for row in np.flatnonzero(np.diff(tokens.indptr)):
            first, stop = tokens.indptr[row : row + 2]
            before = bytes(data[tokens.row_offsets[row] : edges[2 * first]]).lstrip()
            after = bytes(data[edges[2 * stop - 1] : tokens.row_offsets[row + 1]]).rstrip()
            words.append(before + bytes(data[edges[2 * first] : edges[2 * stop - 1]]) + after)
            if before or after or stop - first > 1:
                self._shapes.add((len(before), int(stop - first), len(after)))
                firsts.append(bytes(data[edges[2 * first] : edges[2 * first + 1]]))
        self._add(self._words, words)
        self._add(self._first_tokens, firsts)

    @staticmethod
    def _add(vocabulary: Vocabulary, words: Sequence[str | bytes]) -> None:
        vocabulary.add_strings(pa.array(words, pa.large_binary()))
