import numpy as np
import pyarrow as pa
import pytest

from spark_nb import InputError
from spark_nb.core.inspection.profiling import as_settings, suggest_columns


@pytest.fixture(scope="module")
def table():
    random, classes = np.random.default_rng(0), np.arange(2000) % 2
    bell = random.normal(3 * classes)
    columns = {
        "bell": bell,
        "skewed": np.exp(bell),
        "peaks": bell + 12 * random.integers(0, 2, 2000),
        "mostly zero": bell * (random.random(2000) < 0.2),
        "counts": random.poisson(5 + classes),
        "spelled": random.integers(0, 50, 2000).astype(str),
        "store_id": random.integers(0, 50, 2000),
        "user_id": random.permutation(2000),
        "outcome": classes * 10.0 + random.random(2000),
    }
    return pa.table(columns | {"label": classes})


def test_a_histogram_is_suggested_where_no_bell_curve_fits(table):
    assert as_settings(suggest_columns(table, "label", untyped=False)) == {
        "categorical": ["spelled", "store_id"],
        "gaussian": ["bell"],
        "poisson": ["counts"],
        "histogram": ["skewed", "peaks", "mostly zero"],
    }


def test_for_fitted_weights_every_number_is_a_histogram_but_ids_and_leaks(table):
    advice = suggest_columns(table, "label", untyped=True, for_weights=True)
    assert as_settings(advice) == {"histogram": table.column_names[:6], "categorical": ["store_id"]}
    assert [column.column for column in advice if column.leaks] == ["outcome"]
    with pytest.raises(InputError, match="no column is fit to learn from"):
        suggest_columns(table.select(["user_id", "outcome", "label"]), "label")
