import weakref

import pyarrow as pa

from spark_nb.core.columns.axes import read_axis


def test_a_column_is_read_once_and_forgotten_with_its_array():
    column = pa.array(["1", "a", None])
    keys = weakref.ref(read_axis(column, False)[1])
    assert read_axis(column, False)[1] is keys()
    assert read_axis(column, True)[0].texts.to_pylist() == ["1", "a"]
    del column
    assert keys() is None
