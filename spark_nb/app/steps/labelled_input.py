"""Labelled rows that a command trains or validates on: their batches, and where they came from."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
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
from spark_nb.spark.lifecycle.history import find_in_history, find_repeated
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
            self.frame, self.origin, lambda: sources.read(self._run, self._name, None, self._roles).frame, self._reopen
        )

    def _reopen(self, location: str) -> Origin | None:
        with suppress(InputError):  # it is gone, or needs other read options
            return LabelledInput(self._run, self._option, location, None, self._roles).origin
        return None

    def check_not_repeated(self, spec: Spec, metadata: TrainingMetadata) -> None:
        """Refuse a whole batch that the model holds by its column, if it comes again under an id of the user's."""
        if repeated := find_repeated(self._rows, spec, metadata):
            raise InputError(
                f"the model holds these rows as batch {list_some(repeated)}, so they would count twice; "
                f"pass --batch-col {metadata.batch_col} to add only the new batches"
            )

    def check_new(self, spec: Spec, metadata: TrainingMetadata, column: BatchColumn, batches: Sequence[str]) -> None:
        """Refuse batches whose rows the model holds under an id that is no value of the column."""
        name = self._run.args.batch_col
        if batches and (found := find_in_history(self._rows, spec, metadata, column, name, batches)):
            raise InputError(
                f"the rows that the model holds as batch {found[0]!r} seem to include {list_some(found[1])}, which "
                "would count twice; leave those out with --where, or if they are new, add the first with --batch-id"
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
