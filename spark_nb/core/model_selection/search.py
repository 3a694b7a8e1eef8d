"""What to count, which plain settings and which pairs to use, and whether fitted weights beat plain Naive Bayes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.model.carry_over import DECISIONS
from spark_nb.core.model.decision import positive_class
from spark_nb.core.model_selection.comparison import Candidate, Judge
from spark_nb.core.model_selection.fitting import fit_weights
from spark_nb.core.model_selection.folds import HELD_OUT_ROWS, ComponentScores, Folds, make_folds
from spark_nb.core.model_selection.pairs import rank_pairs
from spark_nb.core.model_selection.sample import TuningSample
from spark_nb.core.model_selection.size import affordable
from spark_nb.core.settings import SETTINGS, named
from spark_nb.core.spec import MB, Spec
from spark_nb.core.weighting import ALL, OWN
from spark_nb.core.weighting.text import SUBWORDS
from spark_nb.errors import InputError

# Of candidates that do equally well, the earlier wins. tfidf is left out, because it cannot be updated.
GRID: dict[str, Sequence[Any]] = {
    "term_weight": ("count", "binary"),
    "model_type": ("multinomial", "complement", "bernoulli"),
    "smoothing": (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 10.0),
    "var_smoothing": (1e-9, 1e-3, 0.1, 1.0),
}
COUNTED = ("ngrams", "term_weight", "subwords", "interactions")  # what the choice of statistics fixes
_SHOWN = ("ngrams", "subwords", *GRID)
_PAIR_ROUNDS, _PAIRS_IN_A_ROUND = 3, 12
_MOST_COMPONENT_SCORES = 1 << 25  # held-out rows × classes × components


class Outcome(NamedTuple):
    chosen: Candidate
    leaderboard: list[dict[str, Any]]


def tune(
    sample: TuningSample,
    spec: Spec,
    given: Collection[str],
    whole: SufficientStats | None = None,
    most_rows: int | None = None,
) -> Outcome:
    """Without `spec.tune` it only calibrates. With `whole`, what to count is settled, and `spec` says it."""
    positive = positive_class(spec, sample.classes)
    spec = spec.replace(**dict.fromkeys(DECISIONS))
    free = {name for name in (*GRID, *COUNTED) if spec.tune and name not in given}
    tables = weighted_tables(spec, given)
    if whole:
        countings, note = [spec], ""
        free -= set(COUNTED)
    else:
        countings, note = _countings(sample, spec, free, tables)
    most_rows = min(most_rows or HELD_OUT_ROWS, most_held_out_rows(countings[0], len(sample.classes)))
    folds = Folds(make_folds(sample, countings[0], whole, most_rows))
    judge = Judge(folds, spec.tune_metric, positive)
    kept = {"term_weight"} if countings[0].term_weight == "lognorm" else set()
    plain = countings[0].replace(subwords=spec.subwords and (not spec.tune or "subwords" in given))
    tried = judge.rank(folds, candidate_specs(plain, free - kept))
    if spec.tune or spec.calibrate:
        tried[0] = judge.calibrate(tried[0])
    chosen = tried[0]
    if tables:
        base = countings[0].replace(**_fallback_settings(tried, free))
        weighted, left_out = _fit_weighted(sample, folds, judge, base, tables, free, whole, most_rows)
        tried.append(weighted)
        chosen, note = (weighted if judge.beats(weighted, chosen) else chosen), f"{note} {left_out}".strip()
    del folds
    for other in countings[1:]:  # models that count differently do not merge, so it takes a clear gain
        others = judge.rank(Folds(make_folds(sample, other, None, most_rows)), candidate_specs(other, free))
        others[0] = judge.calibrate(others[0])
        chosen = others[0] if judge.beats(others[0], chosen, clearly=True) else chosen
        tried += others
    calibration = replace(chosen.calibration, tables=tables, metric=spec.tune_metric, note=note)
    board = _leaderboard(judge, chosen, tried, "all rows" if whole or sample.share == 1 else "a sample")
    return Outcome(chosen._replace(calibration=calibration), board if spec.tune else [])


def candidate_specs(spec: Spec, free: Collection[str]) -> Iterator[Spec]:
    """Every combination of the free settings in which each takes effect."""
    names = [name for name in GRID if name in free and not (name == "term_weight" and spec.vocab_size)]
    for values in product(*(GRID[name] for name in names)):
        with suppress(InputError):
            candidate = spec.replace(**dict(zip(names, values, strict=True)))
            if (candidate.model_type, candidate.term_weight) != ("bernoulli", "binary") or "term_weight" not in names:
                yield candidate


def most_held_out_rows(spec: Spec, classes: int) -> int:
    """So that the components' scores have a bound. A text column has 20 of them, and a numeric one or a pair a few."""
    components = 20 * len(spec.text) + 5 * len(spec.feature_columns) + 5 * len(spec.interactions)
    return max(1000, _MOST_COMPONENT_SCORES // (classes * components))


def weighted_tables(spec: Spec, given: Collection[str]) -> str:
    """The other tables have a smoothing and a family of their own, so they serve only where the user gave neither."""
    if (
        not (spec.tune or (spec.calibrate and spec.interactions))
        or not spec.smoothing
        or spec.model_type == "complement"
    ):
        return ""
    own = "smoothing" in given or ("model_type" in given and spec.text)
    return OWN if own else ALL


def _countings(sample: TuningSample, spec: Spec, free: Collection[str], tables: str) -> tuple[list[Spec], str]:
    """The ways to count that are tried, the richest first, and what `maxTableMB` ruled out."""
    if not (spec.text and spec.tune):
        return [spec], ""
    richest = {"ngrams": 3 if tables == ALL else 2, "term_weight": "lognorm", "subwords": tables == ALL}
    rich = spec
    for name, value in richest.items():
        with suppress(InputError):
            rich = rich.replace(**{name: value} if name in free else {})
    rich, note = affordable(sample, rich, free)
    others = [] if tables == ALL else [spec.replace(ngrams=rich.ngrams), rich.replace(ngrams=spec.ngrams)]
    countings = {(one.ngrams, one.term_weight): one for one in (spec, *others, rich)}
    return [rich, *(one for one in countings.values() if one is not rich)], note


def _fallback_settings(ranked: Iterable[Candidate], free: Collection[str]) -> dict[str, Any]:
    """A weighted model keeps the best plain multinomial's settings, which serve if its weights are ever dropped."""
    specs = [candidate.spec for candidate in ranked]
    best = next((spec for spec in specs if spec.model_type == "multinomial"), specs[0])
    return {name: getattr(best, name) for name in ("smoothing", "var_smoothing") if name in free}


def _fit_weighted(
    sample: TuningSample,
    folds: Folds,
    judge: Judge,
    spec: Spec,
    tables: str,
    free: Collection[str],
    whole: SufficientStats | None,
    most_rows: int,
) -> tuple[Candidate, str]:
    def fitted(spec: Spec, components: ComponentScores) -> Candidate:
        return judge.candidate(spec, *fit_weights(components, judge.classes))

    components = folds.score_components(spec, tables)
    best = fitted(spec, components)
    if spec.subwords and "subwords" in free:  # they cost time and memory in every worker, so they must earn it
        without = fitted(
            spec.replace(subwords=False), lean := components.where(lambda _, name: not name.startswith(f"{SUBWORDS},"))
        )
        best, components = (best, components) if judge.beats(best, without) else (without, lean)
    for _ in range(_PAIR_ROUNDS if "interactions" in free and not whole else 0):
        spec = best.spec
        room = min(
            _PAIRS_IN_A_ROUND, (2 * _MOST_COMPONENT_SCORES - components.scores.size) // (5 * best.held.scores.size)
        )
        if not (pairs := rank_pairs(folds, best.held, spec, {*spec.cross, *spec.interactions}, room)):
            break
        paired = spec.replace(interactions=[*spec.interactions, *pairs])
        alone = paired.replace(**_other_kinds(paired), interactions=pairs)
        theirs = Folds(make_folds(sample, alone, None, most_rows))
        if (
            theirs.table_bytes * (1 + len(spec.interactions) / len(pairs)) / sample.share**0.5
            > spec.max_table_mb * MB / 4
        ):
            return best, f"Further pairs of columns were left out, as they might pass {named('max_table_mb')}."
        more = components.plus(
            theirs.score_components(alone, tables).where(lambda key, _: key.startswith("interactions:"))
        )
        if not judge.beats(challenger := fitted(paired, more), best):
            break
        best, components = challenger, more
    return best, ""


def _other_kinds(spec: Spec) -> dict[str, Any]:
    """Changes that leave the pairs, and the categorical columns that say how a pair's column is read."""
    needed = {name for name, setting in SETTINGS.items() if setting.needs}
    return dict.fromkeys({group.kind.name for group in spec.groups} - {"categorical", "interactions"} | needed)


def _leaderboard(judge: Judge, chosen: Candidate, tried: list[Candidate], trained_on: str) -> list[dict[str, Any]]:
    """The chosen candidate, the others from best to worst, and the majority-class baseline."""
    varied = [name for name in _SHOWN if len({getattr(candidate.spec, name) for candidate in tried}) > 1]
    ranked = [chosen, *judge.sort(candidate for candidate in tried if candidate is not chosen)]
    entries = [
        {"model": candidate.description} | {name: getattr(candidate.spec, name) for name in varied}
        for candidate in ranked
    ]
    entries.append({"model": "majority class"} | dict.fromkeys(varied))
    scores = [*(candidate.score for candidate in ranked), judge.baseline]
    return [
        entry | {"metric": judge.metric, "score": score, "trained_on": trained_on}
        for entry, score in zip(entries, scores, strict=True)
    ]
