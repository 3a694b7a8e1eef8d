import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spark_nb.core import kernels

NUMBERS = st.floats(allow_nan=False) | st.integers(-3, 3)


@given(st.lists(NUMBERS, max_size=70), st.lists(NUMBERS | st.just(np.nan)))
def test_bins_are_those_of_searchsorted(edges, values):
    edges, values, bins = np.sort(np.array(edges, float)), np.array(values, float), np.empty(len(values), np.int64)
    kernels.search.find_bins(edges, values, bins)
    assert bins.tolist() == np.where(np.isfinite(values), edges.searchsorted(values, "right"), -1).tolist()
