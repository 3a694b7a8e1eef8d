"""The limits on drift past which `score` publishes nothing."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from spark_nb.app.arguments import Parser, share
from spark_nb.core.columns.schema import locate
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError

_ROWS_TO_JUDGE = 1000


def add_limits(parser: Parser) -> None:
    parser.several("allow_missing", "columns that may be missing in every row", "COL", default=[])
    parser.option("max_missing", "refuse if more than this share of a column is missing", type=share, metavar="SHARE")
    parser.option(
        "max_unseen", "refuse if more than this share of a column's terms is unseen", type=share, metavar="SHARE"
    )
    parser.option(
        "max_mean_shift", "refuse if a mean moved more training standard deviations", type=float, metavar="DEVIATIONS"
    )
    parser.option("max_class_shift", "refuse if a class's share moved more than this", type=share, metavar="SHARE")


def check_limits(args: Namespace, spec: Spec) -> None:
    locate(args.allow_missing, spec.feature_columns)
    if args.max_mean_shift is not None and not ((spec.gaussian or spec.histogram) and args.max_mean_shift >= 0):
        raise InputError(
            "--max-mean-shift needs a Gaussian or histogram column, and must be 0 or more; correct or drop it"
        )
    if args.max_unseen is not None and not (spec.text or spec.categorical):
        raise InputError("--max-unseen has no effect without a text or categorical column; drop it")


def breaches(drift: dict[str, Any], rows: int, args: Namespace) -> Iterator[str]:
    allowed = {name.casefold() for name in args.allow_missing}
    for name, missing in drift.get("missing", {}).items():
        if name.casefold() in allowed:
            continue
        if missing["now"] == 1 and missing["training"] < 0.5 and rows >= _ROWS_TO_JUDGE:
            yield (
                f"column {name!r} is missing in all {rows:,} rows, against {missing['training']:.1%} in training; "
                "repair its source, or name it in --allow-missing"
            )
        yield from _past(missing["now"], args.max_missing, f"the missing share of {name!r}", "--max-missing")
    for name, unseen in drift.get("unseen", {}).items():
        yield from _past(unseen["now"], args.max_unseen, f"the unseen share of {name!r}", "--max-unseen")
    for name, mean in drift.get("means", {}).items():
        moved = abs(mean["shift"] or 0)
        yield from _past(moved, args.max_mean_shift, f"the shift of the mean of {name!r}", "--max-mean-shift")
    for mix in drift.get("classes", []):
        moved, what = abs(mix["now"] - mix["training"]), f"the shift of the share of {mix['label']!r}"
        yield from _past(moved, args.max_class_shift, what, "--max-class-shift")


def _past(value: float, limit: float | None, what: str, option: str) -> Iterator[str]:
    if limit is not None and value > limit:
        yield f"{what} is {value:.3g}, past {option} {limit:g}; check the input, or retrain"
