"""The smoothed log-table of a whole model: score = log prior + Σ log-likelihood of each column."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, whole
from spark_nb.core.families.base import Context
from spark_nb.core.families.gaussian import overall_variance
from spark_nb.core.labels import check_class_count
from spark_nb.core.posterior import Posterior
from spark_nb.core.scoring import Part
from spark_nb.core.spec import MB, SETTINGS, Spec, named
from spark_nb.core.stats import Tally
from spark_nb.core.summary import CLASSES, Summary
from spark_nb.errors import InputError, NoRows

_SCORES_AT_ONCE = 1 << 21  # rows × classes
_DECISION = ("label", "weight", "priors", "prior_smoothing", "thresholds")  # these leave the table as it is


class Model:
    def __init__(self, spec: Spec, summary: Summary) -> None:
        """`summary` is already pruned, where `spec` asks for that."""
        check_trainable(summary, spec)
        check_table_size(summary.table_bytes, spec)
        self.spec, self.classes = spec, summary.classes
        statistics = {group: summary.statistics[group.key].aligned(self.classes.texts) for group in spec.groups}
        self.class_weights: Floats = summary.statistics[CLASSES].aligned(self.classes.texts).rows
        gaussian = [statistic for group, statistic in statistics.items() if group.family == "gaussian"]
        widest = max((overall_variance(moments).max(initial=0) for moments in gaussian), default=0)
        self.parts = [Part(statistic, Context(spec, group, widest)) for group, statistic in statistics.items()]
        self._set_decision()

    def serves(self, spec: Spec) -> bool:
        """Whether this table is also the table of `spec`."""
        return all(getattr(spec, name) == getattr(self.spec, name) for name in SETTINGS if name not in _DECISION)

    def deciding(self, spec: Spec) -> "Model":
        """The same table under another spec that it serves."""
        model = copy(self)
        model.spec = spec
        model._set_decision()
        return model

    def joint(self, table: pa.Table, tally: Tally) -> Floats:
        """Rows × classes: the log prior plus the log-likelihood."""
        columns = dict(zip(table.column_names, map(whole, table.columns), strict=True))
        # With few classes, NumPy reduces each row far faster when a class's scores are contiguous.
        scores = np.zeros((len(table), len(self.classes)), order="F" if len(self.classes) < 64 else "C")
        evidence = np.zeros(len(table), bool)
        for part in self.parts:
            part.add_to(scores, evidence, columns, tally)
        if evidence.any():  # complement, where the prior serves only the rows with nothing else
            scores[~evidence] = self.log_prior
            return scores
        scores += self.log_prior
        return scores

    def posteriors(self, table: pa.Table, tally: Tally) -> Iterator[Posterior]:
        """For consecutive stretches of rows, so that memory has a bound with any number of classes."""
        tally.note("rows_read", "", len(table))
        step = max(1, _SCORES_AT_ONCE // len(self.classes))
        for start in range(0, len(table), step):
            yield Posterior(self.joint(table.slice(start, step), tally), self.log_prior, self.thresholds)

    def _set_decision(self) -> None:
        priors, thresholds, count = self.spec.priors, self.spec.thresholds, len(self.classes)
        if isinstance(priors, dict):
            prior = self.classes.arrange(priors, "priors")
        else:
            prior = np.ones(count) if priors == "uniform" else self.class_weights + self.spec.prior_smoothing
        with np.errstate(divide="ignore"):
            self.log_prior: Floats = np.log(prior / prior.sum())
        self.thresholds: Floats | None = None
        if isinstance(thresholds, dict):
            self.thresholds = self.classes.arrange(thresholds, "thresholds")
        elif thresholds is not None:
            if len(thresholds) != count:
                raise InputError(
                    f"{named('thresholds')} has {len(thresholds)} values for {count} classes; give one for each"
                )
            self.thresholds = np.array(thresholds)


def scoring_facts(tally: Tally) -> dict[str, Any]:
    """The rows scored and all that was skipped, for a report."""
    return tally.facts(["rows_read"], ["missing_cells", "unseen_terms", "unseen_categories", "invalid_utf8_rows"])


def check_trainable(summary: Summary, spec: Spec) -> None:
    rows = summary.tally.rows("rows_read")
    if CLASSES not in summary.statistics and not rows:
        raise NoRows()
    if CLASSES not in summary.statistics:
        lacking = f"a label in column {spec.label!r}" + (" and a weight above 0" if spec.weight else "")
        raise InputError(f"none of the input's {rows:,} rows has {lacking}; check that column")
    check_class_count(len(summary.statistics[CLASSES].classes), spec)


def check_table_size(size: int, spec: Spec) -> None:
    if size > spec.max_table_mb * MB:
        shrink = f"set {named('min_df')} or {named('vocab_size')}" if spec.text else "leave out id-like columns"
        raise InputError(
            f"the model's table would take about {size / MB:,.0f} MB, and the limit is {spec.max_table_mb:,}; "
            f"{shrink}, or raise {named('max_table_mb')}"
        )
