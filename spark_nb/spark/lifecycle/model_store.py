"""A model folder in Python: publishing behind the quality gate, promotion, rollback and retention."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from spark_nb.core.evaluation.gate import MAX_REGRESSION, parse_limits, ranked_class
from spark_nb.core.model.carry_over import decisions_in, decisions_to_carry, explain_carried
from spark_nb.core.model.metadata import warn
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS
from spark_nb.errors import InputError
from spark_nb.spark.errors import input_errors
from spark_nb.spark.hadoop_fs import resolve
from spark_nb.spark.lifecycle.frame_sources import find_leak_in_frame
from spark_nb.spark.lifecycle.validation import validate
from spark_nb.store.history import describe_history, promote, roll_back
from spark_nb.store.publisher import Publisher
from spark_nb.store.retention import Retention, prune
from spark_nb.store.versions import Store

Limits = Mapping[str, float] | None


class ModelStore:
    """The versions in a model folder, on any storage that Spark can reach."""

    def __init__(self, path: str | os.PathLike[str], spark: SparkSession | None = None) -> None:
        self._store = Store(*resolve(spark or SparkSession.active(), path))

    def __repr__(self) -> str:
        return f"ModelStore({self._store.root!r})"

    def publish(
        self,
        model: Any,
        *,
        validate_on: DataFrame | None = None,
        min: Limits = None,
        max: Limits = None,
        max_regression: Limits = None,
        positive: Any = None,
        held_out: bool = False,
        carry_over: bool = True,
        stage: bool = False,
        keep_versions: int | None = None,
    ) -> dict[str, Any]:
        """Add a NaiveBayesModel as a version, or raise `VersionRefused` if it breaks a limit on `validate_on`.

        The arguments are those of the `train` command. A limit is like `min={"recall:fraud": 0.6}`. Thresholds, priors
        and a minimum confidence that the model lacks come from the current version, unless `carry_over` is False.
        """
        store, retention = self._store, Retention(keep_versions)
        report: dict[str, Any] = {}
        limits = parse_limits(min=min, max=max, max_regression=max_regression)
        if validate_on is None and (limits or positive is not None):
            raise InputError("the quality gate has no rows to judge by; pass validate_on")
        state: ModelState = model._current_state().with_records(validation=None)
        carried = _decisions_lost(store, state) if carry_over else {}
        if carried.get("target_precision") and validate_on is None:
            raise InputError("the current version has a target precision; pass validate_on, or carry_over=False")
        with input_errors(), explain_carried(carried, "pass carry_over=False"):
            state = state.with_decision_rule(state.spec.replace(**carried))
            if validate_on is not None:
                if not held_out and (leak := find_leak_in_frame(state, validate_on)):
                    raise InputError(f"validate_on is not held out: {leak}; give other rows, or pass held_out=True")
                compares = store.head() and any(limit.kind == MAX_REGRESSION for limit in limits)
                current = store.open().state(to_score=True) if compares else None
                state, report = validate(state, validate_on, limits, current, ranked_class(limits, positive))
            state = Publisher(store, "publish", stage=stage).publish(state)
        removed = prune(store, retention)["removed"] if keep_versions else []
        return {"model_id": state.model_id, "staged": stage, "carried_over": carried, "removed": removed, **report}

    def history(self) -> dict[str, Any]:
        """The `current` id, the `history` of its changes with their validation figures, and the `staged` versions."""
        return describe_history(self._store)

    def promote(self, version: str) -> dict[str, Any]:
        """Make a staged version the current one."""
        return promote(self._store, version)

    def rollback(self, version: str | None = None) -> dict[str, Any]:
        """Make this version current, or else the one before the current one."""
        return roll_back(self._store, version)

    def prune(
        self,
        keep_versions: int | None,
        *,
        dry_run: bool = False,
        grace_hours: float | None = None,
        discard: Collection[str] = (),
    ) -> dict[str, Any]:
        """Delete all but this many versions, and the staged ones in `discard`. Returns `removed` and `kept`."""
        staged = [discard] if isinstance(discard, str) else discard
        return prune(self._store, Retention(keep_versions, grace_hours, discard=staged), dry_run)


def warn_of_lost_decisions(store: Store, state: ModelState) -> None:
    """For `save`, which stores a model exactly as it is."""
    if lost := _decisions_lost(store, state):
        names = ", ".join(SETTINGS[name].param for name in lost)
        warn(f"the version that this replaces has {names}, and this one does not; ModelStore.publish carries them over")


def _decisions_lost(store: Store, state: ModelState) -> dict[str, Any]:
    try:
        current = store.open().manifest
    except InputError:  # there is no current version, or it is damaged
        return {}
    return decisions_to_carry(current.spec, list(current.class_rows), decisions_in(state.spec))
