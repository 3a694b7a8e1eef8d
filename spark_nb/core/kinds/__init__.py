"""A kind of column ties together a reader, a statistic and a family. A model lists its columns in this order."""

from spark_nb.core.kinds.base import register
from spark_nb.core.kinds.categorical import CategoricalKind
from spark_nb.core.kinds.histogram import CrossKind, HistogramKind, InteractionKind
from spark_nb.core.kinds.numeric import GAUSSIAN, POISSON
from spark_nb.core.kinds.text import TextKind
from spark_nb.core.kinds.vector import VectorKind

# Pairs come first, so that a column which is also in a later group takes its role from that.
register(CrossKind())
register(InteractionKind())
register(TextKind())
register(CategoricalKind())
register(VectorKind())
register(GAUSSIAN)
register(POISSON)
register(HistogramKind())
