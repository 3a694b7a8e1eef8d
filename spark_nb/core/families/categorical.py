"""P(value | class) = (n + α) / (the class's non-missing rows + α·V)

A cell is a document of one term, so this is the multinomial, whose total is then the number of rows.
"""

import numpy as np

from spark_nb.core.families.base import Context
from spark_nb.core.families.discrete import TermSampler
from spark_nb.core.families.multinomial import table
from spark_nb.core.stats.counts import Counts

__all__ = ["sampler", "table"]


def sampler(counts: Counts, context: Context) -> TermSampler:
    return TermSampler(counts, np.full(len(counts.classes), context.spec.smoothing), counts.totals, None)
