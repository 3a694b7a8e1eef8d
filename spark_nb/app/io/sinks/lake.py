"""Delta and Iceberg tables. All the slices of a run are replaced in one transaction."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_nb.app.io import catalog
from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.app.io.sinks.base import Scored, approve_first, conform
from spark_nb.spark.quoting import quoted, sql_name, sql_string
from spark_nb.spark.schema import scratch_column

_FILE_SPANS_SLICES = "Cannot delete file where some, but not all, rows match filter"


@dataclass
class LakeSink:
    spark: SparkSession
    name: str
    format: str
    part: PartitionSpec
    paths: list[str]
    exists: bool

    def existing_table(self) -> DataFrame | None:
        if not self.exists:
            return None
        if self.format == "iceberg":  # its catalog caches tables, while Delta reads its log anew
            self.spark.catalog.refreshTable(self.name)
        return self.spark.table(self.name)

    def holds_rows(self) -> bool:
        return (table := self.existing_table()) is not None and not table.isEmpty()

    def publish(self, scored: Scored) -> list[int]:
        part = self.part
        if (table := self.existing_table()) is not None:
            part = part.in_types_of(table)
            scored = conform(scored, table, part, self.name)
        with approve_first(scored) as (rows, numbers):
            if numbers and self.exists:
                self._overwrite(rows, part, numbers)
            elif numbers:
                writer = rows.writeTo(self.name).using(self.format)
                columns = [F.col(quoted(column)) for column in part.columns]
                with catalog.creating(self.name):
                    (writer.partitionedBy(*columns) if columns else writer).create()
        return numbers

    def _overwrite(self, rows: DataFrame, part: PartitionSpec, numbers: list[int]) -> None:
        # Under a session's dynamic mode, Delta would keep the partitions that have no new rows.
        writer = rows.writeTo(self.name).option("partitionOverwriteMode", "static")
        try:
            writer.overwrite(part.condition_of(numbers))
        except Exception as error:
            if _FILE_SPANS_SLICES not in str(error):
                raise
            self._merge(rows, part, numbers)

    def _merge(self, rows: DataFrame, part: PartitionSpec, numbers: list[int]) -> None:
        """Iceberg overwrites only whole files. Where one holds other slices too, MERGE rewrites it in one commit.

        The source has the new rows, which match nothing, and one row for each slice, which matches its old rows.
        """
        slices, names = part.slices, [scratch_column() for _ in part]
        texts = [tuple(slices[number].values.values()) for number in numbers]
        old = self.spark.createDataFrame(texts, ", ".join(f"{name} string" for name in names))
        old = old.select(*(F.col(name).cast(key.dtype).alias(name) for name, key in zip(names, part, strict=True)))
        tests = []
        for name, key in zip(names, part, strict=True):  # the IN lets Iceberg skip the files of other slices
            values = (f"CAST({sql_string(text)} AS {key.dtype.simpleString()})" for text in key.texts)
            tests += [f"t.{sql_name(key.column)} = s.{name}", f"t.{sql_name(key.column)} IN ({', '.join(values)})"]
        with catalog.temporary_view(rows.unionByName(old, allowMissingColumns=True)) as view:
            self.spark.sql(
                f"MERGE INTO {self.name} t USING {view} s ON {' AND '.join(tests)} "
                f"WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND s.{names[0]} IS NULL THEN INSERT *"
            ).collect()
