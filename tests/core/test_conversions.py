"""Our conversions give what Arrow's own do, also for slices and nulls."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from spark_nb.core.conversions import from_strings, to_arrow, to_numpy


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int32, np.int64, np.uint64, np.float32, np.float64])
@given(cells=st.lists(st.none() | st.integers(0, 99), max_size=40), start=st.integers(0, 20), size=st.integers(0, 30))
def test_numbers_and_booleans_go_both_ways(dtype, cells, start, size):
    values, null = np.array([cell or 0 for cell in cells], dtype), np.array([cell is None for cell in cells], bool)
    assert to_arrow(values[::2]).equals(pa.array(values[::2]))
    array = to_arrow(values, null)
    assert array.equals(pa.array(values, mask=null))
    part, one = array.slice(start, size), dtype(1)
    found, expected = to_numpy(part, null=one), part.fill_null(one).to_numpy(zero_copy_only=False)
    assert found.dtype.kind == expected.dtype.kind
    assert_array_equal(found, expected)


def test_a_null_is_nan_unless_told_otherwise():
    assert_array_equal(to_numpy(pa.array([1.5, None])), [1.5, np.nan])


def test_the_type_widens_to_hold_the_value_for_null():
    assert to_numpy(pa.array([255, None], pa.uint8()), null=-1).tolist() == [255, -1]


def test_an_arrays_memory_cannot_be_changed():
    assert not to_numpy(pa.array([1, 2]).cast(pa.int32())).flags.writeable


@given(st.lists(st.text()))
def test_strings(texts):
    assert from_strings(texts).equals(pa.array(texts, pa.large_string()))
