"""What the commands that add a version share: its facts, its summary, and the sum of stored ones."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from spark_nb.app import console
from spark_nb.app.run import Run
from spark_nb.app.steps.describe import calibration_line, show_leaderboard
from spark_nb.core.model.merge import merge_stats
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats import Counts
from spark_nb.store.format import STATISTICS
from spark_nb.store.versions import Version


def publish_sum(run: Run, versions: Sequence[Version], spec: Spec, metadata: TrainingMetadata, head: int) -> ModelState:
    """Spark starts only for statistics that are too large for this process."""
    store, action = run.store(), run.args.command
    if sum(version.manifest.statistics_bytes for version in versions) <= spec.max_table_mb * MB:
        state = ModelState(spec, merge_stats([version.stats(STATISTICS) for version in versions]), metadata)
        state.check()
        store.add(state, action, head)
        return state
    spark = run.spark
    from spark_nb.spark.training.publish import publish_version
    from spark_nb.spark.training.update import merge_versions

    with run.step("Adding up"), merge_versions(spark, versions, spec) as blocks:
        return publish_version(spark, blocks, store, metadata, action, ModelState.check, head)


def version_facts(state: ModelState) -> dict[str, Any]:
    """The facts of a new version."""
    statistics = state.pruned_stats.statistics
    counted = (group for group in state.spec.groups if isinstance(statistics[group.key], Counts))
    sizes = {group.columns[0]: statistics[group.key].width or len(statistics[group.key].terms) for group in counted}
    return {
        "model_id": state.model_id,
        "published": True,
        **state.stats.facts,
        "classes": state.stats.classes.values,
        "terms": sizes,
        "batches": len(state.metadata.batches),
        "settings": state.spec.to_dict(),
        **state.metadata.facts,
    }


def unchanged_facts(version: Version | None, reason: str) -> dict[str, Any]:
    """The facts of a run that had nothing to add."""
    return {"model_id": version and version.entry.model_id, "published": False, "reason": reason}


def show_version(facts: dict[str, Any], args: Namespace) -> None:
    if not facts["published"]:
        print(f"Nothing changed: {console.printable(facts['reason'])}.")
        return
    rows = "rows read" if args.command in ("train", "update") else "rows held"
    lines = {
        "model": args.model,
        "version": facts["model_id"],
        rows: facts["rows_read"],
        "classes": len(facts["classes"]),
    }
    if facts["terms"]:
        lines["terms and categories"] = sum(facts["terms"].values())
    if validation := facts.get("validation"):
        lines |= {"validation accuracy": validation["accuracy"], "validation macro-F1": validation["macro_f1"]}
    console.fields(lines | calibration_line(facts) | console.skipped(facts) | {"time": f"{facts['seconds']} s"})
    if args.command == "train":
        show_leaderboard(facts["leaderboard"], 10)
