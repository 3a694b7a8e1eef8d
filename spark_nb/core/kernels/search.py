"""Finds the bins of numbers."""

import math

from spark_nb.core.kernels.compiler import Doubles, OutOffsets, item, kernel


@kernel
def find_bins(edges: Doubles, values: Doubles, bins: OutOffsets) -> None:
    """For each value, how many of the rising edges are at or below it, or -1 if it is not finite.

    All the binary searches take each step together, so that none waits for its last comparison.
    """
    for i in range(len(values)):
        bins[i] = 0
    left = len(edges) + 1  # how many bins each value can still be in
    while left > 1:
        half = left // 2
        for i in range(len(values)):
            bins[i] += half * (item(edges, bins[i] + half - 1) <= values[i])
        left -= half
    for i in range(len(values)):
        bins[i] = bins[i] if math.isfinite(values[i]) else -1
