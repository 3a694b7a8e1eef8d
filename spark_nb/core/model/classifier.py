"""The smoothed log-table of a whole model: score = log prior + Σ log-likelihood of each column."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core.aggregation.sufficient_stats import CLASSES, SufficientStats
from spark_nb.core.arrays import Floats, contiguous
from spark_nb.core.columns.labels import check_class_count
from spark_nb.core.families.base import Context, empty_scores
from spark_nb.core.families.gaussian import overall_variance
from spark_nb.core.kinds.base import Encoder
from spark_nb.core.model.calibration import Calibration
from spark_nb.core.model.decision import DecisionRule
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.settings import SETTINGS, Role, named, settings_with
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats import Tally
from spark_nb.core.weighting import components_of
from spark_nb.errors import InputError, NoRows

_SCORES_AT_ONCE = 1 << 19  # rows × classes


class GroupModel(NamedTuple):
    """One group of columns."""

    encoder: Encoder
    table: Any


class Classifier:
    def __init__(
        self, spec: Spec, stats: SufficientStats, calibration: Calibration | None = None, few_rows: bool = False
    ) -> None:
        """`stats` are already pruned, where `spec` asks for that."""
        check_trainable(stats, spec)
        check_table_size(stats.table_bytes, spec)
        self.spec, self.classes, self.calibration = spec, stats.classes, calibration
        self.class_weights: Floats = stats.statistics[CLASSES].aligned(self.classes.texts).class_weights
        self.groups = [_group_model(*group, calibration) for group in contexts(spec, stats, few_rows)]
        check_table_size(stats.table_bytes + sum(part.encoder.derived_bytes for part in self.groups), spec)
        self._set_decision()

    def same_table_as(self, spec: Spec) -> bool:
        """Whether this table is also the table of `spec`."""
        free = settings_with(Role.TARGET, Role.DECISION)
        return all(getattr(spec, name) == getattr(self.spec, name) for name in SETTINGS if name not in free)

    def with_decision_rule(self, spec: Spec) -> "Classifier":
        """The same table under another spec that it serves."""
        model = copy(self)
        model.spec = spec
        model._set_decision()
        return model

    def posteriors(self, table: pa.Table, tally: Tally) -> Iterator[Posterior]:
        for chunk in self.chunks(table, tally):
            yield self.posterior(self.encode(chunk, tally), len(chunk))

    def chunks(self, table: pa.Table, tally: Tally) -> Iterator[pa.Table]:
        """Consecutive rows, few enough that memory has a bound with any number of classes."""
        tally.add("rows_read", "", len(table))
        step = max(1, _SCORES_AT_ONCE // len(self.classes))
        return (table.slice(start, step) for start in range(0, len(table), step))

    def encode(self, table: pa.Table, tally: Tally) -> list[Iterator[Any]]:
        """Each group's cells."""
        columns = dict(zip(table.column_names, map(contiguous, table.columns), strict=True))
        return [encoder.encode([columns[name] for name in encoder.group.columns], tally) for encoder, _ in self.groups]

    def posterior(self, cells: Sequence[Iterable[Any]], rows: int) -> Posterior:
        scores, lengths = self.joint_log_likelihood(cells, rows, self.calibration is not None)
        if self.calibration:
            scores *= self.calibration.scale(lengths)[:, None]
            scores += self.shift
            if np.count_nonzero(lengths) < rows:
                scores[lengths == 0] = self.log_prior
        return Posterior(scores, self.log_prior, self.rule, lengths)

    def joint_log_likelihood(
        self, cells: Sequence[Iterable[Any]], rows: int, measured: bool = False
    ) -> tuple[Floats, Floats]:
        """Rows × classes: log prior + log-likelihood. If `measured`, also how much evidence each row has."""
        complement = self.spec.model_type == "complement"
        scores, lengths = empty_scores(rows, len(self.log_prior)), np.zeros(rows)
        scores[:] = 0 if complement else self.joint_prior
        for part, chunks in zip(self.groups, cells, strict=True):
            start = 0
            for chunk in chunks:
                likelihood = part.table.log_likelihood(chunk)
                here = slice(start, start := start + len(likelihood))
                scores[here] += likelihood
                if measured or complement:
                    lengths[here] += part.encoder.known_feature_count(chunk)
        if complement and np.count_nonzero(lengths) < rows:  # there the prior serves only the rows with nothing else
            scores[lengths == 0] = self.log_prior
        return scores, lengths

    def _offsets(self, calibration: Calibration) -> Floats:
        """An update can have respelled a label, from 1.0 to 1."""
        offsets = np.zeros(len(self.classes) + 1)
        offsets[self.classes.indices_of(calibration.offsets)] = list(calibration.offsets.values())
        return offsets[:-1]

    @np.errstate(divide="ignore")
    def _set_decision(self) -> None:
        priors, count = self.spec.priors, len(self.classes)
        prior = trained = self.class_weights + self.spec.prior_smoothing
        if priors:
            prior = self.classes.arrange(priors, "priors") if isinstance(priors, dict) else np.ones(count)
        self.log_prior: Floats = np.log(prior / prior.sum())
        self.joint_prior, self.shift = self.log_prior, np.zeros(count)
        if self.calibration:  # it was fitted under the training prior, so another prior reweights its posterior
            self.joint_prior = np.log(trained / trained.sum())
            self.shift = self._offsets(self.calibration) + self.log_prior - self.joint_prior
        self.rule = DecisionRule.of(self.spec, self.classes)


def _group_model(statistic: Any, context: Context, calibration: Calibration | None) -> GroupModel:
    if not (calibration and calibration.weights):
        return GroupModel(*context.group.kind.build(statistic, context))
    components = components_of(statistic, context, calibration.tables)
    return GroupModel(*components.weighted(calibration.weights_of(context.group.key, components.names)))


def contexts(spec: Spec, stats: SufficientStats, few_rows: bool = False) -> Iterator[tuple[Any, Context]]:
    """Each group's statistic over all the classes in order, and what else its family is told."""
    classes = stats.classes.texts
    statistics = {group: stats.statistics[group.key].aligned(classes) for group in spec.groups}
    gaussian = [statistic for group, statistic in statistics.items() if group.family == "gaussian"]
    widest = max((float(overall_variance(moments).max(initial=0)) for moments in gaussian), default=0)
    for group, statistic in statistics.items():
        remainder = stats.remainders.get(group.key)
        yield statistic, Context(spec, group, widest, remainder.aligned(classes) if remainder else None, few_rows)


def scoring_facts(tally: Tally) -> dict[str, Any]:
    """The rows scored and all that was skipped, for a report."""
    return tally.to_report(["rows_read"], ["missing_cells", "unseen_terms", "unseen_categories", "invalid_utf8_rows"])


def check_trainable(stats: SufficientStats, spec: Spec) -> None:
    rows = stats.tally.rows("rows_read")
    if CLASSES not in stats.statistics and not rows:
        raise NoRows()
    if CLASSES not in stats.statistics:
        lacking = f"a label in column {spec.label!r}" + (" and a weight above 0" if spec.weight else "")
        raise InputError(f"none of the input's {rows:,} rows has {lacking}; check that column")
    check_class_count(len(stats.statistics[CLASSES].classes), spec)


def check_table_size(size: int, spec: Spec) -> None:
    if size > spec.max_table_mb * MB:
        shrink = f"set {named('min_df')} or {named('vocab_size')}" if spec.text else "leave out id-like columns"
        raise InputError(
            f"the model's table would take about {size / MB:,.0f} MB, and the limit is {spec.max_table_mb:,}; "
            f"{shrink}, or raise {named('max_table_mb')}"
        )
