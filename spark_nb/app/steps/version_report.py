"""The facts and the summary of a run that adds a version."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.steps.describe import show_leaderboard
from spark_nb.core.inspection.similar_values import similar_values_of
from spark_nb.core.inspection.wording import calibration_line, counted, setting_text
from spark_nb.core.model.batches import list_some
from spark_nb.core.model.carry_over import DECISIONS
from spark_nb.core.model.state import ModelState
from spark_nb.core.stats import Counts

_FIGURES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "log_loss": "log loss", "roc_auc": "ROC AUC"}


def version_facts(state: ModelState) -> dict[str, Any]:
    counts = ((group, state.pruned_stats.statistics[group.key]) for group in state.spec.groups)
    return {
        "model_id": state.model_id,
        **state.stats.facts,
        "classes": state.stats.classes.values,
        "terms": {
            " × ".join(g.columns): part.width or len(part.terms) for g, part in counts if isinstance(part, Counts)
        },
        "similar_values": similar_values_of(state),
        "batches": len(state.metadata.batches),
        "settings": state.spec.to_dict(),
        **state.metadata.to_report(),
    }


def show_version(facts: dict[str, Any], args: Namespace) -> None:
    if "reason" in facts:
        print(f"Nothing changed: {console.printable(facts['reason'])}.")
        return
    lines = {
        "model": args.model,
        "version": facts["model_id"] + ", staged until you promote it" * facts["staged"],
        "rows read" if args.command in ("train", "update") else "rows held": facts["rows_read"],
        "batches added": list_some(facts.get("batches_added", ())),
        "classes": len(facts["classes"]),
        "terms and categories": sum(facts["terms"].values()),
    }
    for name in DECISIONS:
        if (value := facts["settings"][name]) is not None:
            lines[name.replace("_", " ")] = setting_text(value) + " (carried over)" * _was_carried(facts, name)
    lines |= _validation_lines(facts) | calibration_line(facts) | console.skipped(facts)
    for column, groups in facts["similar_values"].items():
        lines[f"kept apart in {column}"] = "; ".join(" and ".join(map(repr, group)) for group in groups)
    if removed := facts.get("removed"):
        lines["removed"] = counted(len(removed), "old version")
    console.fields(
        {name: value for name, value in lines.items() if value != "" and value != 0} | {"time": f"{facts['seconds']} s"}
    )
    if columns := facts.get("columns"):
        console.table(
            ["column", "role", "why"], [[c["column"], c["role"] or "left out", c["reason"]] for c in columns], 50
        )
    if args.command == "train":
        show_leaderboard(facts["leaderboard"])


def _was_carried(facts: dict[str, Any], name: str) -> bool:
    refitted = name == "thresholds" and facts["settings"]["target_precision"]
    return name in facts.get("carried_over", ()) and not refitted


def _validation_lines(facts: dict[str, Any]) -> dict[str, str]:
    figures, before = facts["validation"] or {}, facts.get("current_validation", {})
    return {
        f"validation {words}": f"{figures[key]:.4f}" + (f" (was {before[key]:.4f})" if key in before else "")
        for key, words in _FIGURES.items()
        if key in figures
    }
