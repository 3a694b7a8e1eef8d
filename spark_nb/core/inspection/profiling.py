"""A family for each column, or the reason to leave it out, judged from a sample of the rows."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import types
from scipy.special import ndtr

from spark_nb.core import compute as pc
from spark_nb.core.arrays import Floats, Ints, contiguous
from spark_nb.core.columns.categories import categories
from spark_nb.core.columns.labels import check_class_count, read_labels
from spark_nb.core.columns.numbers import doubles
from spark_nb.core.columns.schema import accepts
from spark_nb.core.columns.types import is_list, is_string
from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import KINDS, Spec
from spark_nb.core.stats.moments import ratio
from spark_nb.core.text import tokenizer
from spark_nb.errors import InputError

_FEW_VALUES, _ROWS_FOR_BINS = 10, 200
_POOR_FIT = 0.04
_SPLITS = {"train", "test", "val", "valid", "validation", "dev", "holdout"}
_KEY_NAME = re.compile(r"(?i:(^|[\W_])(id|code|zip))$|[a-z]I[dD]$")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index))$|[a-z]I[dD]$")
_LEAKING = 0.98  # the share of the majority guess's mistakes that one column alone removes


class ColumnSuggestion(NamedTuple):
    column: str
    role: str | None  # None to leave it out
    reason: str
    leaks: bool = False


def may_choose_columns(given: Mapping[str, Any]) -> bool:
    """Whether these settings ask for tuning and name no feature column."""
    return bool(given.get("tune")) and not any(given.get(name) for name in KINDS)


def as_settings(advice: Sequence[ColumnSuggestion]) -> dict[str, Any]:
    chosen = {role: [column.column for column in advice if column.role == role] for role in KINDS}
    return {role: names if SETTINGS[role].type.repeated else names[0] for role, names in chosen.items() if names}


def suggest_columns(
    table: pa.Table, label: str, untyped: bool = True, for_weights: bool = False
) -> list[ColumnSuggestion]:
    """With `untyped`, strings that spell numbers are numbers. `for_weights` makes every number a histogram.

    Fitted weights choose among a histogram's resolutions, so it serves any shape. And as two samples of one table then
    give each column the same family, their models merge.
    """
    labels, truth = read_labels(contiguous(table[label]), label)
    check_class_count(len(labels), Spec(label=label, text=(f"not {label}",)))
    if len(labels) < 2:
        raise InputError(f"label column {label!r} has fewer than two distinct values; name the column of classes")
    table, truth = table.filter(truth >= 0).drop_columns([label]), truth[truth >= 0]
    found = []
    for name in table.column_names:
        column = contiguous(table[name])
        numbers = None if _KEY_NAME.search(name) and _is_whole(column) else _as_numbers(column, untyped)
        role, reason = _role(name, column, numbers, truth)
        if for_weights and role and numbers is not None and not types.is_boolean(column.type):
            role, reason = "histogram", f"numbers from {np.nanmin(numbers):.4g} to {np.nanmax(numbers):.4g}"
        found.append(ColumnSuggestion(name, role, reason))
    for at, advice in enumerate(found):
        if advice.role in ("categorical", "gaussian", "poisson", "histogram"):
            accuracy, majority = _accuracy_alone(contiguous(table[advice.column]), advice.role, truth)
            if accuracy - majority >= _LEAKING * (1 - majority) > 0:
                reason = f"it gives the label away: alone it gets {accuracy:.1%} of held-out rows right"
                found[at] = ColumnSuggestion(advice.column, None, reason, leaks=True)
        elif advice.role == "features" and any(other.role == "features" for other in found[:at]):
            found[at] = ColumnSuggestion(advice.column, None, "a model takes one column of vectors")
    if not any(column.role for column in found):
        reasons = "; ".join(f"{column.column}: {column.reason}" for column in found[:5]) or "there is only the label"
        raise InputError(f"no column is fit to learn from ({reasons}); check the input")
    return found


def _role(name: str, column: pa.Array, numbers: Floats | None, truth: Ints) -> tuple[str | None, str]:
    dtype, filled = column.type, len(column) - column.null_count
    if not filled:
        return None, "it is empty"
    if types.is_nested(dtype):
        if is_list(dtype) and accepts("text", dtype):
            return "text", "arrays of tokens"
        if not accepts("features", dtype):
            return None, "no family takes this type"
        values = column.flatten() if is_list(dtype) else column.flatten()[-1].flatten()
        if (doubles(values) < 0).any():
            return None, "vectors with negative values need model-type gaussian"
        return "features", "vectors of counts"
    texts = categories(column)[0]
    distinct = len(texts)
    if distinct <= 1:
        return None, "it is constant"
    if types.is_temporal(dtype) or pc.all(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d[\d :.TZ+-]*$")).as_py():
        return None, "a date or time, which new rows will not share"
    if {text.lower() for text in texts[:20].to_pylist()} <= _SPLITS:
        return None, "it marks the training and test rows; filter on it with `where`"
    if _ID_NAME.search(name) and distinct > filled / 2:
        return None, "it looks like an id"
    if numbers is not None:
        return _numeric_role(numbers[finite := np.isfinite(numbers)], truth[finite], distinct)
    words = np.mean(np.diff(tokenizer.split(texts).indptr)) if is_string(dtype) else 0
    spaced = pc.mean(pc.match_substring_regex(texts, r"\s|[^\x00-\x7f]")).as_py() > 0.5
    if words >= 3 and spaced and (distinct > 50 or distinct > filled / 2):
        return "text", f"free text, with {words:.0f} words on average"
    if distinct > max(filled / 2, _FEW_VALUES):
        return None, f"it looks like an id: {distinct:,} distinct values in {filled:,} cells"
    return "categorical", f"{distinct:,} distinct values"


def _is_whole(column: pa.Array) -> bool:
    """Whole numbers that are named like a key, such as store_id, are categories, whose order means nothing."""
    numbers = _as_numbers(column, untyped=True)
    return numbers is not None and np.array_equal(numbers, np.floor(numbers), equal_nan=True)


def _as_numbers(column: pa.Array, untyped: bool) -> Floats | None:
    if not is_string(column.type):
        return doubles(column) if accepts("gaussian", column.type) else None
    with suppress(pa.ArrowInvalid):
        if untyped and not pc.any(pc.match_substring_regex(column, r"^0\d")).as_py():  # codes such as 007
            return doubles(column)
    return None


def _numeric_role(values: Floats, truth: Ints, distinct: int) -> tuple[str | None, str]:
    whole_numbers = bool((values == np.floor(values)).all())
    if whole_numbers and distinct == len(values) > _FEW_VALUES and np.ptp(values) < 2 * distinct:
        return None, "it looks like a row number"
    if distinct <= _FEW_VALUES and (whole_numbers or 5 * distinct <= len(values)):
        return "categorical", f"only {distinct} distinct numbers"
    if whole_numbers and values.min() >= 0 and 0.5 <= values.var() / values.mean() <= 3 and values.min() <= 1:
        return "poisson", f"counts, whose variance ({values.var():.3g}) is near their mean ({values.mean():.3g})"
    if len(values) >= _ROWS_FOR_BINS and (distance := _distance_from_normal(values, truth)):
        common = np.unique(values, return_counts=True)[1].max() / len(values)
        shape = f"{common:.0%} of them are one value" if common > 0.2 else f"off by up to {distance:.0%} of the rows"
        return "histogram", f"numbers that no bell curve fits: {shape}"
    return "gaussian", f"measurements, with mean {values.mean():.4g} and standard deviation {values.std():.4g}"


@np.errstate(over="ignore", invalid="ignore")
def _distance_from_normal(values: Floats, truth: Ints) -> float:
    """Kolmogorov's distance from the normal, once each class is standardised. 0 if it is small, or may be chance."""
    sizes = np.bincount(truth)[truth]
    centred = values - np.bincount(truth, values)[truth] / sizes
    scores = ratio(centred, np.sqrt(np.bincount(truth, centred**2)[truth] / sizes))
    distance = np.abs(ndtr(np.sort(np.nan_to_num(scores))) - (np.arange(len(values)) + 0.5) / len(values)).max()
    return float(distance) if distance > max(_POOR_FIT, 1.2 / np.sqrt(len(values))) else 0.0


def _accuracy_alone(column: pa.Array, role: str, truth: Ints) -> tuple[float, float]:
    """Of giving each row the commonest label among the other rows with its value; and of the majority guess."""
    codes: Ints = categories(column)[1] + 1
    if role != "categorical":
        values = doubles(column)
        edges = np.nanquantile(values, np.linspace(0, 1, 1 + min(200, len(values) // 5)))
        codes = np.searchsorted(np.unique(edges), values)
    classes = truth.max() + 1
    pairs, own, sizes = np.unique(codes.astype(np.int64) * classes + truth, return_inverse=True, return_counts=True)
    largest = np.zeros(codes.max() + 1, int)
    np.maximum.at(largest, pairs // classes, sizes)
    right = (sizes[own] == largest[codes]) & (sizes[own] > 1)
    return float(right.mean()), float(np.bincount(truth).max() / len(truth))
