"""How a new version enters a model: approved first, then written, then staged or made current."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.revise import prunes_alike
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec
from spark_nb.store.format import PRUNED, STATISTICS, StoredFiles
from spark_nb.store.versions import Store, Version

Approve = Callable[[ModelState], ModelState]  # may add fitted numbers and figures, and raises to refuse the version


def check_only(state: ModelState) -> ModelState:
    state.check()
    return state


@dataclass(frozen=True)
class Publisher:
    store: Store
    action: str
    approve: Approve = check_only
    stage: bool = False
    after: int | None = None  # as in `Store.point_to`
    stored: StoredFiles | None = None  # statistics that the new version shares with an earlier one

    def approved(self, state: ModelState) -> ModelState:
        """The id is drawn last, so that ids sort in the order in which versions were written."""
        sizes = state.metadata.with_batch_rows(state.stats.facts).batch_rows
        return self.approve(state).with_records(batch_rows=sizes).with_new_id()

    def publish(self, state: ModelState) -> ModelState:
        self.store.add(state := self.approved(state), self.action, self.after, self.stage, self.stored)
        return state

    def sharing(self, version: Version, *folders: str) -> "Publisher":
        """The caller must hold the version until the new one is published."""
        return replace(self, stored=version.manifest.share(folders))

    def publish_revision(self, version: Version, spec: Spec, metadata: TrainingMetadata) -> ModelState:
        """Publish a held version's statistics under settings that prune them alike. No statistics are written."""
        assert prunes_alike(version.manifest.spec, spec)
        state = replace(version.state(to_score=True), spec=spec, metadata=metadata)
        return self.sharing(version, STATISTICS, PRUNED).publish(state)
