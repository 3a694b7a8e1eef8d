"""Which settings shaped the statistics, and which can change without the data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spark_nb.core.ids import new_id
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS, Role, named, settings_with
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError

REVISABLE = settings_with(Role.TABLE, Role.DECISION, Role.LIMIT)


def difference(one: Spec, other: Spec) -> str | None:
    """The first setting that makes the two count different things, in words."""
    for name, setting in SETTINGS.items():
        if name == "token_rule" and not (one.text or other.text):
            continue
        ours, theirs = getattr(one, name), getattr(other, name)
        counted = setting.counted_as or (set if setting.type.repeated else repr)
        if (setting.counted_as or setting.role in (Role.FEATURES, Role.COUNTS)) and counted(ours) != counted(theirs):
            return f"{named(name)} differs: {ours!r} against {theirs!r}"
    return None


def counts_alike(one: Spec, other: Spec) -> bool:
    """Whether, on the same rows, the model of `other` can be had by revising that of `one`."""
    needs_rows = any(spec.reason_to_hold_out or spec.term_weight == "tfidf" for spec in (one, other))
    same_columns = all(getattr(one, n) == getattr(other, n) for n in ("label", "weight", "features", "interactions"))
    return same_columns and not needs_rows and not difference(one, other)


def prunes_alike(one: Spec, other: Spec) -> bool:
    ours, theirs = ((spec.min_df, spec.vocab_size, spec.vocab_size and spec.term_weight) for spec in (one, other))
    return ours == theirs


def revise_spec(old: Spec, changes: Mapping[str, Any], has_rows: bool) -> Spec:
    """`old` with a user's changes. `has_rows` says whether there are held-out rows to fit a threshold on."""
    if changes.get("target_precision") and changes["target_precision"] != old.target_precision and not has_rows:
        raise InputError(
            f"{named('target_precision')} needs rows to fit its threshold on; add --validate-on, or train with it"
        )
    new = old.replace(**({"target_precision": None} if "thresholds" in changes else {}) | dict(changes))
    scored_by = (*settings_with(Role.TABLE), "priors", "prior_smoothing", "calibrate")
    if new.target_precision and not has_rows and any(getattr(old, name) != getattr(new, name) for name in scored_by):
        raise InputError(
            f"the threshold for {named('target_precision')} was fitted to the present probabilities; add "
            "--validate-on to fit it again, or keep it as it is with --unset target-precision (targetPrecision=None)"
        )
    return new


def revise_metadata(
    metadata: TrainingMetadata, old: Spec, new: Spec, has_unpruned: bool = True, recalibrating: bool = False
) -> TrainingMetadata:
    """What is remembered once `new` replaces `old`. Refuses a change that needs the data."""
    if differs := difference(old, new):
        raise InputError(f"{differs}, and the statistics depend on it; train a new model to change it")
    if not set(new.interactions) <= set(old.interactions):
        raise InputError(f"{named('interactions')} has a pair that was not counted; train a new model to add it")
    if new.tune or (new.calibrate and not old.calibrate and not recalibrating):
        raise InputError(f"{named('tune' if new.tune else 'calibrate')} needs the data; train a new model with it")
    if not prunes_alike(old, new):
        if old.term_weight == "tfidf":
            raise InputError("tfidf weights depend on which terms were pruned; train a new model to change that")
        if not has_unpruned:
            raise lacks_statistics("pruned anew")
    changed = [name for name in settings_with(Role.TABLE) if getattr(old, name) != getattr(new, name)]
    if changed and new.calibrate and not recalibrating:
        raise InputError(
            f"the calibration was fitted for the present {named(changed[0])}; train again, fit it again with "
            "revise --calibrate --input, or drop it with calibrate=False (--unset calibrate)"
        )
    calibration = metadata.calibration if new.calibrate else None
    board, figures = [] if changed else metadata.leaderboard, metadata.validation if new == old else None
    return replace(metadata, calibration=calibration, leaderboard=board, validation=figures)


def revise_state(state: ModelState, spec: Spec) -> ModelState:
    """The model that training on the same rows with `spec` would give."""
    metadata = revise_metadata(state.metadata, state.spec, spec, state.has_unpruned)
    return replace(state, spec=spec, metadata=metadata, model_id=new_id())


def lacks_statistics(done: str) -> InputError:
    return InputError(
        f"this model holds only its pruned statistics, as the rest were past {named('max_table_mb')}, so it "
        f"cannot be {done}; use the commands, which keep them all"
    )
