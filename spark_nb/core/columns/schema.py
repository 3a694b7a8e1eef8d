"""Which column a name means, and whether its type suits its role. Checked before any row is read."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
from pyarrow import types

from spark_nb.core.spec import Spec, named
from spark_nb.errors import InputError, nearest


def is_string(dtype: pa.DataType) -> bool:
    return dtype in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def is_list(dtype: pa.DataType) -> bool:
    return types.is_list(dtype) or types.is_large_list(dtype) or types.is_fixed_size_list(dtype)


def _is_number(dtype: pa.DataType) -> bool:
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean, types.is_null)
    return any(test(dtype) for test in tests)


def _is_text(dtype: pa.DataType) -> bool:
    item = dtype.value_type if is_list(dtype) else dtype
    return is_string(item) or types.is_null(item)


def _is_vector(dtype: pa.DataType) -> bool:
    if types.is_struct(dtype):
        return [part.name for part in dtype] == ["type", "size", "indices", "values"]
    return _is_number(dtype.value_type) if is_list(dtype) else types.is_null(dtype)


def _is_label(dtype: pa.DataType) -> bool:
    return is_string(dtype) or (_is_number(dtype) and not types.is_decimal(dtype))


_ACCEPTS = {
    "label": (_is_label, "strings, integers, booleans or whole-valued doubles"),
    "weight": (_is_number, "numbers"),
    "text": (_is_text, "strings or arrays of strings"),
    "categorical": (lambda dtype: not types.is_nested(dtype), "single values, such as strings or dates"),
    "gaussian": (_is_number, "numbers"),
    "poisson": (_is_number, "numbers"),
    "features": (_is_vector, "Vectors or arrays of numbers"),
}


def accepts(role: str, dtype: pa.DataType) -> bool:
    return _ACCEPTS[role][0](dtype)


def roles(spec: Spec, *extra: str) -> dict[str, str]:
    """The role of each feature column, and of the `label` or `weight` column where asked for."""
    found = {}
    for role in (*extra, "text", "categorical", "gaussian", "poisson", "features"):
        names = getattr(spec, role) or ()
        names = sorted(names) if role in ("gaussian", "poisson") else names  # as in `Spec.groups`
        found.update(dict.fromkeys([names] if isinstance(names, str) else names, role))
    return found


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
        raise InputError(
            f"column {name!r} is {shown}, but {named(role)} takes {_ACCEPTS[role][1]}; cast it or give it another role"
        )
    if role == "text" and is_list(dtype) and spec.token_pattern:
        raise InputError(f"column {name!r} holds ready-made tokens; drop {named('token_pattern')}")
