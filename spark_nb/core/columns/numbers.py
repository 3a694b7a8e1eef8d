"""Numeric columns, as one matrix with a row for each column and NaN for each missing cell."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats
from spark_nb.core.conversions import to_numpy
from spark_nb.core.stats.tally import Tally
from spark_nb.errors import InputError

LARGEST_AMOUNT = 1e100


def doubles(column: pa.Array) -> Floats:
    """The values as float64, with NaN for null."""
    if pa.types.is_decimal(column.type):  # by way of text it rounds correctly, as it does in the JVM
        column = column.cast(pa.string())
    if column.type != pa.float64():
        column = column.cast(pa.float64(), safe=False)
    return to_numpy(column)


def read_numbers(columns: Sequence[pa.Array], names: Sequence[str], tally: Tally, counts: bool) -> Floats:
    values = np.stack([doubles(column) for column in columns])
    finite = np.isfinite(values)
    if not finite.all():
        values[~finite] = np.nan
        for name, missing in zip(names, (~finite).sum(axis=1), strict=True):
            tally.add("missing_cells", name, missing)
    if counts:
        for name, column in zip(names, values, strict=True):
            check_counts(column, name)
    return values


def check_counts(values: Floats, name: str) -> None:
    _check_not_huge(values, f"column {name!r} holds the count")
    if (negative := values < 0).any():
        raise InputError(
            f"column {name!r} holds the negative count {values[negative][0]:g}; "
            "correct it, or model the column as Gaussian"
        )


def read_weights(column: pa.Array, name: str) -> Floats:
    weights = doubles(column)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        first = weights[bad][0]
        fault = f"the negative weight {first:g}" if -np.inf < first < 0 else "a missing or infinite weight"
        raise InputError(f"weight column {name!r} holds {fault}; give every labelled row a weight of 0 or more")
    _check_not_huge(weights, f"weight column {name!r} holds the weight")
    return weights


def _check_not_huge(values: Floats, what: str) -> None:
    if (largest := np.fmax.reduce(values, initial=0)) > LARGEST_AMOUNT:
        raise InputError(f"{what} {largest:g}, and past {LARGEST_AMOUNT:g} its sums could overflow; rescale it")
