"""Tells sampled rows from a user's own rows that have the same columns, where no marker does.

Tables have no marker, and neither have the folders that release 0.1.0 wrote.
"""

import re
from collections.abc import Sequence
from typing import Any

from spark_nb.app.io.ownership import OutputKind, foreign_output
from spark_nb.app.io.sinks.base import Sink
from spark_nb.app.io.sinks.folder import FolderSink
from spark_nb.core.inspection.generate import RowGenerator, labels_follow_seed
from spark_nb.core.setting_types import split_pair
from spark_nb.core.spec import Spec

_ROWS, _SEEDS = 1000, 1000
_NO_TOKEN_HAS = re.compile(r"[A-Z!-/:-@\[-^`{-~\t\n]")  # capitals, and ASCII punctuation other than _
_RANDOM_DIGITS = 12  # a drawn double has about 16 significant digits, and a measurement has far fewer


def check_is_sample(sink: Sink, output: str, kind: OutputKind, generator: RowGenerator, spec: Spec, seed: int) -> None:
    """The sink has a sample's columns. Refuse it if its first rows cannot have been drawn."""
    count, is_folder = min(_ROWS, generator.rows_at_once), isinstance(sink, FolderSink)
    if isinstance(sink, FolderSink):
        rows = sink.read_unmarked(count)
    else:
        rows = [] if (table := sink.existing_table()) is None else table.limit(count).collect()
    if not rows:
        return
    columns = dict(zip(generator.columns, zip(*rows, strict=True), strict=True))
    if name := next((name for name, cells in columns.items() if not _may_be_drawn(name, cells, spec)), None):
        raise foreign_output(output, f"data that was not drawn at random in its column {name!r}", kind)
    if is_folder and not labels_follow_seed(columns[spec.label], [seed, *range(_SEEDS)]):  # a table has no row order
        raise foreign_output(output, f"data whose labels follow neither --seed nor a seed below {_SEEDS:,}", kind)


def _may_be_drawn(name: str, cells: Sequence[Any], spec: Spec) -> bool:
    values = [cell for cell in cells if cell is not None]
    if name in spec.text:  # in CSV an empty text is null
        return bool(spec.token_pattern) or not any(isinstance(v, str) and _NO_TOKEN_HAS.search(v) for v in values)
    if 0 < len(values) < len(cells) and name not in spec.categorical:
        return False
    if name not in spec.gaussian or any(name in split_pair(pair) for pair in spec.cross):
        return True
    texts = set(map(str, values))
    return len(texts) <= 1 or any(sum(map(str.isdigit, text)) >= _RANDOM_DIGITS for text in texts)
