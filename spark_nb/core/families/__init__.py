"""A family is a pure function from a statistic to a table of log-likelihoods. One file each."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spark_nb.core.families import bernoulli, categorical, complement, gaussian, multinomial, poisson
from spark_nb.core.families.base import Context, Table
from spark_nb.core.stats import Counts, Moments


class Family(NamedTuple):
    statistic: type
    table: Callable[[Any, Context], Table]


FAMILIES = {
    "multinomial": Family(Counts, multinomial.table),
    "bernoulli": Family(Counts, bernoulli.table),
    "complement": Family(Counts, complement.table),
    "categorical": Family(Counts, categorical.table),
    "gaussian": Family(Moments, gaussian.table),
    "poisson": Family(Moments, poisson.table),
}
