"""One tally for each key, such as the slice that a row belongs to, carried out of the scoring UDF as data."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from spark_nb.core import stats
from spark_nb.core.conversions import from_bytes, to_arrow, to_numpy
from spark_nb.core.stats import Tally

_KEYED = b"keyed"  # what a blob of several tallies starts with


def score_by_key(
    table: pa.Table, keys: pa.Array, score: Callable[[pa.Table, int], Iterable[pa.StructArray]]
) -> Iterator[pa.StructArray]:
    """Call `score` on the rows of each key, and give the results in the order of the rows."""
    numbers = to_numpy(keys)
    if len(numbers) and (numbers == numbers[0]).all():
        yield from score(table, int(numbers[0]))
    elif len(numbers):
        order = np.argsort(numbers, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
        results = [result for rows in groups for result in score(table.take(to_arrow(rows)), int(numbers[rows[0]]))]
        yield pa.concat_arrays(results).take(to_arrow(np.argsort(order)))


def pack_tallies(tallies: Mapping[int, Tally]) -> bytes:
    keys = to_arrow(np.fromiter(tallies, np.int64))
    table = pa.table({"key": keys, "tally": from_bytes(map(stats.pack, tallies.values()))})
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return _KEYED + sink.getvalue().to_pybytes()


def totals(blobs: Iterable[bytes]) -> dict[int, Tally]:
    """The sum for each key that has rows. A blob that is one plain tally has the key 0."""
    parts = defaultdict(list)
    for blob in map(bytes, blobs):
        keyed = blob.startswith(_KEYED) and pa.ipc.open_stream(blob[len(_KEYED) :]).read_all().to_pylist()
        for row in keyed or [{"key": 0, "tally": blob}]:
            parts[row["key"]].append(stats.unpack(row["tally"]))
    merged = {key: Tally.merge(tallies) for key, tallies in parts.items()}
    return {key: tally for key, tally in merged.items() if tally.rows("rows_read")}
