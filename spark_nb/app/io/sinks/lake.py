"""Delta and Iceberg tables, replaced in one transaction of their own."""

from dataclasses import dataclass

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.app.io.sinks.base import Scored, check_types
from spark_nb.core.stats import Tally
from spark_nb.spark.schema import quoted
from spark_nb.spark.scoring import outputs


@dataclass
class LakeSink:
    spark: SparkSession
    name: str
    format: str
    part: PartitionSpec
    location: str
    exists: bool

    def holds_rows(self) -> bool:
        return self.exists and not self.spark.table(self.name).isEmpty()

    def publish(self, scored: Scored) -> Tally:
        # A transaction commits as its write ends, so the rows are scored and approved before it starts.
        held = scored.frame.persist(StorageLevel.DISK_ONLY)
        try:
            tally = outputs.total(row[0] for row in held.select(scored.tally_column).dropna().collect())
            scored.approve(tally)
            self._write(held.drop(scored.tally_column), empty=not tally.rows("rows_read"))
        finally:
            held.unpersist()
        return tally

    def _write(self, rows: DataFrame, empty: bool) -> None:
        if not self.exists:
            writer = rows.writeTo(self.name).using(self.format)
            columns = [F.col(quoted(column)) for column in self.part.columns]
            (writer.partitionedBy(*columns) if columns else writer).create()
            return
        if self.format == "iceberg":  # its catalog caches tables, while Delta reads its log anew
            self.spark.catalog.refreshTable(self.name)
        table = self.spark.table(self.name)
        part = PartitionSpec.of(table, {key.column: key.text for key in self.part})
        if empty:
            rows = table.limit(0)
        rows = rows.withColumns({key.column: key.value for key in part})
        check_types(rows.schema.fields, table.schema.fields, self.name, same_columns=True)
        rows.writeTo(self.name).overwrite(part.condition)
