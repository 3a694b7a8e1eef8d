"""A family is a pure function from a statistic to a table of log-likelihoods. One file each."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spark_nb.core.families import bernoulli, complement, multinomial
from spark_nb.core.families.base import Context
from spark_nb.core.families.discrete import TermSampler
from spark_nb.core.stats import Counts


class DiscreteFamily(NamedTuple):
    table: Callable[[Counts, Context], Any]
    sampler: Callable[[Counts, Context], TermSampler]


FAMILIES = {  # those among which `modelType` chooses
    "multinomial": DiscreteFamily(multinomial.table, multinomial.sampler),
    "bernoulli": DiscreteFamily(bernoulli.table, bernoulli.sampler),
    "complement": DiscreteFamily(complement.table, multinomial.sampler),  # it is no distribution of its own
}
