"""A family is a pure function from a statistic to a table of log-likelihoods. One file each."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spark_nb.core.families import bernoulli, categorical, complement, gaussian, multinomial, poisson
from spark_nb.core.families.base import Context, Sampler, Table
from spark_nb.core.stats import Counts, Moments


class Family(NamedTuple):
    statistic: type
    table: Callable[[Any, Context], Table]
    sampler: Callable[[Any, Context], Sampler]


FAMILIES = {
    "multinomial": Family(Counts, multinomial.table, multinomial.sampler),
    "bernoulli": Family(Counts, bernoulli.table, bernoulli.sampler),
    "complement": Family(Counts, complement.table, multinomial.sampler),  # it is no distribution of its own
    "categorical": Family(Counts, categorical.table, categorical.sampler),
    "gaussian": Family(Moments, gaussian.table, gaussian.table),
    "poisson": Family(Moments, poisson.table, poisson.table),
}
