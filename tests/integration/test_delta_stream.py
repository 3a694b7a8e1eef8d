"""Streams from tables that rewrite their files."""

import pytest

from spark_nb import NaiveBayes, NaiveBayesModel, learn_into
from tests.helpers import TICKETS


def test_a_delta_stream_counts_each_row_once_across_checkpoints_and_compaction(spark, tmp_path):
    table, tickets = str(tmp_path / "table"), spark.read.parquet(str(TICKETS))

    def append(where):
        tickets.where(where).repartition(2).write.format("delta").mode("append").save(table)

    def stream(checkpoint, files=100):
        learner = learn_into(tmp_path / "m", NaiveBayes(labelCol="team", textCols=["subject"]))
        writer = spark.readStream.format("delta").option("maxFilesPerTrigger", files).load(table).writeStream
        writer = writer.foreachBatch(learner).option("checkpointLocation", str(tmp_path / checkpoint))
        writer.trigger(availableNow=True).start().awaitTermination()
        return NaiveBayesModel.load(tmp_path / "m").summary["rows_read"]

    append("id < 500")
    assert stream("first") == 500
    append("id >= 500 AND id < 1000")
    assert stream("second", files=1) == 1000
    spark.sql(f"OPTIMIZE delta.`{table}`")
    assert stream("third") == 1000
    append("id >= 1000")
    with pytest.raises(Exception, match="has rewritten files"):
        stream("fourth")
    assert stream("third") == 1500
