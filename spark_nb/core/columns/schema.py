"""Which column a name means, and whether its type suits its role. Checked before any row is read."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
from pyarrow import types

from spark_nb.core.columns.types import is_list, is_number, is_string
from spark_nb.core.settings import named
from spark_nb.core.spec import KINDS, Spec
from spark_nb.errors import InputError, nearest


def _is_label(dtype: pa.DataType) -> bool:
    return is_string(dtype) or (is_number(dtype) and not types.is_decimal(dtype))


_TARGETS = {
    "label": (_is_label, "strings, integers, booleans or whole-valued doubles"),
    "weight": (is_number, "numbers"),
}


def accepts(role: str, dtype: pa.DataType) -> bool:
    return KINDS[role].accepts(dtype) if role in KINDS else _TARGETS[role][0](dtype)


def is_numeric(role: str | None) -> bool:
    """Whether a text file's cells are read as numbers for this role."""
    return role == "weight" or (role in KINDS and KINDS[role].numeric)


def roles(spec: Spec, *extra: str) -> dict[str, str]:
    """The role of the `label` or `weight` column where asked for, and then of each feature column."""
    found = {name: role for role in extra if (name := getattr(spec, role))}
    return found | {name: group.kind.name for group in spec.groups for name in group.columns}


def locate(wanted: Iterable[str], present: Sequence[str]) -> list[int]:
    """The position of each wanted column. As in Spark SQL, letter case does not count."""
    indices: dict[str, list[int]] = {}
    for index, name in enumerate(present):
        indices.setdefault(name.casefold(), []).append(index)
    found = []
    for name in wanted:
        matches = indices.get(name.casefold(), [])
        if not matches:
            raise InputError(f"the input has no column {name!r}; {nearest(name, present)}")
        if len(matches) > 1:
            raise InputError(f"the input has {len(matches)} columns named {name!r}; rename or drop one")
        found.append(matches[0])
    return found


def check_type(name: str, role: str, dtype: pa.DataType | None, shown: str, spec: Spec) -> None:
    """`dtype` is None for a type that Arrow lacks, and `shown` is the type as the user knows it."""
    if dtype is None or not accepts(role, dtype):
        takes = KINDS[role].takes if role in KINDS else _TARGETS[role][1]
        raise InputError(
            f"column {name!r} is {shown}, but {named(role)} takes {takes}; cast it or give it another role"
        )
    if role == "text" and is_list(dtype) and spec.token_pattern:
        raise InputError(f"column {name!r} holds ready-made tokens; drop {named('token_pattern')}")
