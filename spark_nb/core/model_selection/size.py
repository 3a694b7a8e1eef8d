"""Estimates the size of a text model's table from a small part of the sample, before the rows are counted."""

from collections.abc import Collection

import numpy as np

from spark_nb.core.aggregation.pruning import prune
from spark_nb.core.families.subwords import count_subwords
from spark_nb.core.kinds.text import term_orders
from spark_nb.core.model_selection.sample import TuningSample
from spark_nb.core.settings import named
from spark_nb.core.spec import MB, Spec

_PART_BYTES = 4 * MB
_HEADROOM = 0.9
_SUBWORD_WORKSPACE = 8  # their table is derived anew whenever a model opens, in several times its own memory
_NAMES = ("", "bigrams", "trigrams", "subwords")


def affordable(sample: TuningSample, spec: Spec, free: Collection[str]) -> tuple[Spec, str]:
    """`spec` without the free n-grams and subwords that would pass `maxTableMB`, and a sentence that names those."""
    rows = len(sample.truth)
    part = int(np.clip(rows * _PART_BYTES / max(sample.features.nbytes, 1), 2, rows))
    half, full = (_sizes(sample.take(np.arange(count)), spec) for count in (part // 2, part))
    # Heaps' law. Growth slows as a corpus grows, so the exponent of a small part errs on the safe side.
    exponents = np.clip(np.log2(np.maximum(full, 1) / np.maximum(half, 1)), 0, 1)
    sizes = full * (rows / part / sample.share) ** exponents
    if spec.vocab_size:
        sizes = sizes * min(1.0, spec.vocab_size * len(spec.text) * (80 + 12 * len(sample.classes)) / sizes.sum())
    sizes[3] *= _SUBWORD_WORKSPACE
    left, left_out = _HEADROOM * spec.max_table_mb * MB - sizes[0], []
    for kind, name, value in ((1, "ngrams", 1), (3, "subwords", False), (2, "ngrams", min(spec.ngrams, 2))):
        if sizes[kind] > 0 and name in free and (sizes[kind] > left or (kind == 2 and spec.ngrams == 1)):
            spec = spec.replace(**{name: min(value, getattr(spec, name))})
            left_out.append(kind)
        else:
            left -= sizes[kind]
    if not left_out:
        return spec, ""
    *others, last = (_NAMES[kind] for kind in sorted(left_out))
    names = f"{', '.join(others)} and {last}" if others else last
    fix = f"raise that, or set {named('vocab_size')}"
    return spec, f"Tuning left out {names}, as the model could pass {named('max_table_mb')}; {fix}."


def _sizes(rows: TuningSample, spec: Spec) -> np.ndarray:
    """The bytes of the words with all other columns, of the bigrams, of the trigrams and of the subwords."""
    counted = rows.aggregate(spec.replace(vocab_size=None), rows.classes.texts, rows.truth)
    counted = prune(counted, spec.replace(vocab_size=None))
    sizes = np.array([counted.table_bytes, 0, 0, 0], float)
    for group in spec.groups:
        if group.kind.prunable:
            counts = counted.statistics[group.key]
            orders = term_orders(counts.terms, spec)
            words, *longer = (counts.take(np.flatnonzero(orders == order)) for order in range(3))
            sizes[1:3] += [part.table_bytes for part in longer]
            sizes[3] += count_subwords(words)[0].table_bytes if spec.subwords else 0
    sizes[0] -= sizes[1:3].sum()
    return sizes
