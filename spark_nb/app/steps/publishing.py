"""What the commands that add a version share: the gate, staging, retention, and decisions that carry over."""

from collections.abc import Collection, Sequence
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, given_settings, positive
from spark_nb.app.run import Run
from spark_nb.app.steps.quality_gate import Gate, add_gate
from spark_nb.app.steps.version_report import version_facts
from spark_nb.core.inspection.wording import setting_text
from spark_nb.core.model.carry_over import decisions_in, decisions_to_carry
from spark_nb.core.model.metadata import warn
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import flag
from spark_nb.errors import InputError, nearest
from spark_nb.store.publisher import Publisher
from spark_nb.store.retention import Retention, prune


def add_publishing(parser: Parser) -> None:
    add_gate(parser)
    parser.switch("stage", "store the version without making it current; promote does that later")
    parser.option("keep_versions", "afterwards, delete all but this many versions", type=positive, metavar="N")


def read_changes(run: Run, resettable: Sequence[str] = ()) -> dict[str, Any]:
    """The settings that were given, with None for each that `--unset` names."""
    changes = given_settings(run.args)
    if "thresholds" in changes and "target_precision" in changes:
        raise InputError("--target-precision fits the threshold that --thresholds sets; give one of them")
    for word in getattr(run.args, "unset", ()):
        if (name := word.replace("-", "_")) not in resettable:
            raise InputError(f"--unset cannot reset {word!r}; {nearest(word, (flag(k)[2:] for k in resettable))}")
        if changes.setdefault(name, None) is not None:
            raise InputError(f"{flag(name)} is both given and unset; drop one of the two")
    return changes


class Publishing:
    def __init__(self, run: Run) -> None:
        self._run, self.gate = run, Gate(run)
        self._facts: dict[str, Any] = {}

    def publisher(self, after: int | None = None) -> Publisher:
        args = self._run.args
        return Publisher(self._run.store(), args.command, self.gate.approve, args.stage, after)

    def carry_over(self, given: Collection[str]) -> dict[str, Any]:
        """The current version's thresholds, priors and the like, for the version that replaces it."""
        store = self._run.store()
        try:
            current = store.open().manifest if store.head() else None
        except InputError as error:
            warn(f"no thresholds, priors or minimum confidence are carried over, because {error}")
            return {}
        if not current:
            return {}
        carried = decisions_to_carry(current.spec, list(current.class_rows), given)
        for name, value in decisions_in(current.spec).items():
            if name in carried:
                console.log(f"Carrying over {flag(name)} {setting_text(value)} from the current version")
            elif name not in given:
                console.log(f"Dropping the current version's {flag(name)}, as the threshold is set anew")
        self._facts["carried_over"] = carried
        return carried

    def conclude(self, state: ModelState) -> dict[str, Any]:
        """Apply the retention, and give the facts of the new version."""
        staged = self._run.args.stage
        outcome = {"published": not staged, "staged": staged}
        return {**version_facts(state), **outcome, **self._facts, **self.gate.facts, **self._prune()}

    def conclude_unchanged(self, reason: str) -> dict[str, Any]:
        """A retry also prunes, in case the run before it was killed after it published."""
        current = self._run.store().current()
        return {"model_id": current and current.model_id, "published": False, "reason": reason, **self._prune()}

    def _prune(self) -> dict[str, Any]:
        store, keep = self._run.store(), self._run.args.keep_versions
        if not keep or not store.head():
            return {}
        try:
            return {"removed": prune(store, Retention(keep))["removed"]}
        except (InputError, OSError) as error:  # the version is out, so the run has succeeded
            warn(f"old versions were not removed: {error}")
            return {}
