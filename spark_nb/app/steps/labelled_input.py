"""Labelled rows that a command trains or validates on: their batches, and where they came from."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame

from spark_nb.app.io import sources
from spark_nb.app.redaction import hide_uri_passwords
from spark_nb.app.run import Run
from spark_nb.core.model.batches import list_some
from spark_nb.core.model.metadata import TrainingMetadata, warn
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.lifecycle.batch_column import BatchColumn
from spark_nb.spark.lifecycle.leakage import HeldOutRows, Origin


class LabelledInput:
    def __init__(self, run: Run, option: str, name: str, where: str | None, roles: Mapping[str, str]) -> None:
        self._run, self._option, self._name, self._where, self._roles = run, option, name, where, roles
        self._source = source = sources.read(run, name, where, roles)
        self.frame: DataFrame = source.frame
        self.facts: dict[str, Any] = source.facts

    @cached_property
    def origin(self) -> Origin:
        """A table is known by its folder, so that its name and its path are one source."""
        source = self._source
        version = {key: self.facts[key] for key in ("version", "snapshot_id") if key in self.facts}
        location = hide_uri_passwords(source.path) or self._name.casefold()  # a catalog's URI may hold a credential
        return Origin.of(location, self._where, source.list_files(source.frame), version)

    def find_batches(self, column: str, spec: Spec) -> BatchColumn:
        """A batch with no labelled row is not recorded, so that it can be learned once its labels arrive."""
        found = BatchColumn(self.frame, column, spec)
        if not found.rows_read:
            raise NoRows()
        if found.rows_unnamed:
            raise InputError(f"--batch-col {column} is empty in some rows; fill it, or leave them out with --where")
        if not found.batches:
            raise InputError(
                f"none of the input's {found.rows_read:,} rows has a label in {spec.label!r} and a weight above 0; "
                "check it"
            )
        if found.unlabelled:
            warn(f"batch {list_some(found.unlabelled)} has no labelled rows yet, so it is left for a later update")
        return found

    def record_in(
        self, metadata: TrainingMetadata, batches: Sequence[str], rows: Mapping[str, int]
    ) -> TrainingMetadata:
        column = self._run.args.batch_col
        return metadata.noting(rows, column, [self.origin.to_record(batches, column)])

    @property
    def _rows(self) -> HeldOutRows:
        return HeldOutRows(
            self.frame, self.origin, lambda: sources.read(self._run, self._name, None, self._roles).frame
        )

    def check_new(self, metadata: TrainingMetadata, column: BatchColumn, batches: Sequence[str]) -> None:
        """Refuse batches whose rows the model holds under an id that is no value of the column."""
        name = self._run.args.batch_col
        if batches and (held := self._rows.find_held_under_another_id(metadata, column, name, batches)):
            raise InputError(
                f"the model holds some of these rows as batch {held!r}, so by {name!r} they would count twice; "
                f"leave them out with --where, or train again with --batch-col {name}"
            )

    def check_unseen(
        self, model: str, spec: Spec, metadata: TrainingMetadata, training: "LabelledInput | None" = None
    ) -> None:
        """Refuse rows that the model has trained on, as they would flatter it."""
        if self._run.args.held_out:
            return
        if leak := self._rows.find_leak(spec, metadata, training.origin if training else None):
            raise InputError(
                f"{self._option} {self._name} is not held out: {leak}, and {model} has counted those rows; "
                "give rows that training leaves out, or pass --held-out if these really are"
            )
