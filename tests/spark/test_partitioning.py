import pytest
from pyspark.sql import functions as F

from spark_nb.core.spec import Spec
from spark_nb.spark.partitioning import Scan, batch_rows, in_few_partitions
from spark_nb.spark.training.sharding import Sharding
from tests.helpers import TICKETS


@pytest.fixture
def tickets(spark):
    return spark.read.parquet(str(TICKETS))


def test_a_join_is_as_large_as_its_sources(tickets):
    other = tickets.select("id")
    joined = tickets.join(other, "id").join(other, "id").join(other, "id")
    assert Scan.of(joined).source_bytes == pytest.approx(4 * TICKETS.stat().st_size, rel=0.01)
    assert Sharding.for_rows(joined, Spec(text=["subject"])).shards <= 2


@pytest.mark.classic
def test_only_a_plain_scan_is_coalesced(tickets):
    plain = tickets.where("id > 3").select(F.lower("subject"))
    assert in_few_partitions(plain) is not plain
    for frame in (tickets.repartition(7), tickets.select(F.udf(len)("subject")), tickets.groupBy("team").count()):
        assert in_few_partitions(frame) is frame


def test_only_bytes_can_bound_a_batch_of_documents_that_a_query_has_built(tickets):
    joined = tickets.groupBy("team").agg(F.concat_ws(" ", F.collect_list("subject")).alias("subject"))
    arranged = tickets.randomSplit([1.0, 1.0])[0].join(tickets.select("id"), "id").repartition(3)
    assert batch_rows(tickets, Spec(text=["subject"])) == batch_rows(arranged, Spec(text=["subject"])) == 1024
    assert batch_rows(joined, Spec(text=["subject"])) is None
    assert batch_rows(joined, Spec(categorical=["team"])) == 10_000
    assert batch_rows(joined, Spec(gaussian=[f"x{i}" for i in range(2000)])) == 525
