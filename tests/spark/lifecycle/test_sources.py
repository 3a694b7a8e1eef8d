"""What a model records of its inputs. None of this needs a JVM."""

import pytest

from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.spec import Spec
from spark_nb.spark.lifecycle.leakage import HeldOutRows, Origin
from spark_nb.uris import covers


def test_a_filter_with_a_key_is_recognised_without_being_stored():
    def rows(split):
        origin = Origin.of("/data", f"aes_decrypt(split, 'hunter2hunter2ab') = '{split}'", ["/data/a"], None)
        return HeldOutRows(None, origin, lambda: pytest.fail("a digest is no SQL to run"))

    metadata = TrainingMetadata(("1",), sources=[rows("train").origin.to_record(["1"], None)])
    assert "hunter2" not in repr(metadata)
    assert rows("train").find_leak(Spec(text=["t"]), metadata) == "it is the same input"
    assert rows("test").find_leak(Spec(text=["t"]), metadata) is None


@pytest.mark.parametrize(
    ("location", "file", "expected"),
    [
        ("/data", "file:///data/day=1/a.parquet", True),
        ("/data/a.parquet", "file:/data/a.parquet", True),
        ("/data/*.parquet", "file:///data/a.parquet", True),
        ("/data[1]", "file:///data[1]/a.parquet", True),
        ("s3a://bucket/day=*", "s3a://bucket/day=1/a.parquet", True),
        ("s3://bucket/data", "s3a://bucket/data/a.parquet", True),
        ("/data/{a,b}", "file:///data/b/x.parquet", True),
        ("/data/[^t]*", "file:///data/raw/x.parquet", True),
        ("/data/[^t]*", "file:///data/tmp/x.parquet", False),
        ("/data/*.parquet", "file:///data/new/a.parquet", False),
        ("/data", "file:///data2/a.parquet", False),
        ("/data/a/b", "file:///data/a", False),
    ],
)
def test_a_stream_knows_the_files_that_training_read(location, file, expected):
    assert covers(location, file) == expected
