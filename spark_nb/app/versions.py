"""What the commands that add a version share: its facts, its summary, and the sum of stored ones."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from spark_nb.app import console
from spark_nb.app.describing import calibration_line, show_leaderboard
from spark_nb.app.run import Run
from spark_nb.core import adding
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.lineage import Lineage
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats import Counts
from spark_nb.store.format import STATISTICS
from spark_nb.store.versions import Version


def publish_sum(run: Run, versions: Sequence[Version], spec: Spec, lineage: Lineage, head: int) -> Knowledge:
    """Spark starts only for statistics that are too large for this process."""
    store, action = run.store(), run.args.command
    if sum(version.manifest.statistics_bytes for version in versions) <= spec.max_table_mb * MB:
        knowledge = Knowledge(spec, adding.added([version.summary(STATISTICS) for version in versions]), lineage)
        knowledge.check()
        store.add(knowledge, action, head)
        return knowledge
    spark = run.spark
    from spark_nb.spark import storing, updating

    with run.step("Adding up"), updating.summed(spark, versions, spec) as blocks:
        return storing.publish(spark, blocks, store, lineage, action, Knowledge.check, head)


def published(knowledge: Knowledge) -> dict[str, Any]:
    """The facts of a new version."""
    statistics = knowledge.kept.statistics
    counted = (group for group in knowledge.spec.groups if isinstance(statistics[group.key], Counts))
    sizes = {group.columns[0]: statistics[group.key].width or len(statistics[group.key].terms) for group in counted}
    return {
        "model_id": knowledge.model_id,
        "published": True,
        **knowledge.summary.facts,
        "classes": knowledge.summary.classes.values,
        "terms": sizes,
        "batches": len(knowledge.lineage.batches),
        "settings": vars(knowledge.spec),
        **knowledge.lineage.facts,
    }


def unchanged(version: Version | None, reason: str) -> dict[str, Any]:
    """The facts of a run that had nothing to add."""
    return {"model_id": version and version.entry.model_id, "published": False, "reason": reason}


def show(facts: dict[str, Any], args: Namespace) -> None:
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
