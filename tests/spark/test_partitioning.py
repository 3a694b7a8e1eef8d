import pytest
from pyspark.sql import functions as F

from spark_nb.core.spec import Spec
from spark_nb.spark.partitioning import Scan, in_few_partitions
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
