"""Large tables of categories are grouped in the JVM. The results must be those of the usual way."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_nb import InputError, NaiveBayes
from spark_nb.core.aggregation.partition import aggregate_table
from spark_nb.core.spec import Spec
from spark_nb.spark.schema import InputColumns
from spark_nb.spark.training.fit import fit_state
from spark_nb.spark.training.preaggregate import LARGE_BYTES, preaggregate
from tests.helpers import assert_same_stats, random_table


@pytest.fixture
def large(spark, tmp_path):
    """The rows as a file, which a column that no model uses makes large."""

    def read(table):
        ballast = pa.array([np.random.default_rng(0).bytes(LARGE_BYTES + 2**20), *[None] * (len(table) - 1)])
        pq.write_table(table.append_column("ballast", ballast), tmp_path / "rows.parquet")
        return spark.read.parquet(str(tmp_path))

    return read


def is_grouped(frame, spec):
    return preaggregate(frame, InputColumns.of(frame, spec, "label", "weight"), spec) is not None


def test_rows_grouped_in_the_jvm_give_the_same_statistics(large):
    raw = pa.array([b"\xff", b"\xfe", b"fine", b"1.0", b"1", b"TRUE"] * 50).view(pa.string())
    table, spec = random_table(3, 300).append_column("raw", raw), Spec(categorical=["colour", "count", "raw"])
    frame = large(table)
    assert is_grouped(frame, spec)
    assert_same_stats(fit_state(frame, spec).stats, aggregate_table(table, spec, "string"), exactly=True)


@pytest.mark.parametrize("labels", [[-3.0, -0.0, 0.0, 2.0**53, np.nan, np.inf, None], [-(2**31), 2**31 - 1, None]])
def test_numeric_labels_keep_their_values(large, labels):
    dtype, name = (pa.float64(), "double") if isinstance(labels[0], float) else (pa.int32(), "int")
    table, spec = random_table(4, 420).select(["colour", "count"]), Spec(categorical=("colour", "count", "same"))
    table = table.append_column("same", table["colour"])
    table = table.append_column("label", pa.array(labels * (420 // len(labels)), dtype))
    frame = large(table)
    assert is_grouped(frame, spec)
    assert_same_stats(fit_state(frame, spec).stats, aggregate_table(table, spec, name), exactly=True)


@pytest.mark.parametrize("label", [0.5, -1e18])
def test_an_unfit_label_is_refused(large, label):
    with pytest.raises(InputError, match=r"^label column 'label' holds (0.5|-1.0E18), which is not a whole .* string$"):
        fit_state(large(pa.table({"c": ["a"] * 9, "label": [label] * 9})), Spec(categorical=["c"]))


@pytest.mark.parametrize("cells", [list(map(str, range(3000))), [1] * 3000], ids=["many", "numbers"])
def test_many_values_and_numbers_take_the_usual_way(large, cells):
    assert not is_grouped(large(pa.table({"c": cells, "label": [0, 1] * 1500})), Spec(categorical=["c"]))


def test_a_large_table_of_gaussians_keeps_a_large_mean(spark):
    rows = spark.range(2_000_000).selectExpr("id % 2 AS label", "1.7e12 + id % 2 * 3 + randn(0) AS x")
    model = NaiveBayes(gaussianCols=["x"]).fit(rows)
    assert model.theta.values - 1.7e12 == pytest.approx([0, 3], abs=0.01)
    assert model.sigma.values == pytest.approx([1, 1], abs=0.01)
