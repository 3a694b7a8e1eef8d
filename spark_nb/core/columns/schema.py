"""Which column a name means, and whether its type suits its role. Checked before any row is read."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from spark_nb.core import derived
from spark_nb.core.columns.types import is_list, is_number, is_string
from spark_nb.core.settings import named
from spark_nb.core.spec import KINDS, Spec
from spark_nb.errors import InputError, nearest

# The roles of columns that an input need not have: it can bring a derived value, or what that is computed from.
DERIVED, MENTIONED = "derived", "mentioned"


def _is_label(dtype: pa.DataType) -> bool:
    return is_string(dtype) or is_number(dtype)


_TARGETS = {
    "label": (_is_label, "strings, integers, booleans or whole-valued doubles or decimals"),
    "weight": (is_number, "numbers"),
    "fold_col": (lambda dtype: not pa.types.is_nested(dtype), "single values, such as ids"),
}


def accepts(role: str, dtype: pa.DataType) -> bool:
    return KINDS[role].accepts(dtype) if role in KINDS else _TARGETS[role][0](dtype)


def is_numeric(role: str | None) -> bool:
    """Whether a text file's cells are read as numbers for this role."""
    return role == "weight" or (role in KINDS and KINDS[role].numeric)


def column_uses(spec: Spec, *extra: str) -> list[tuple[str, str]]:
    """Each column with each of its roles: those of the `extra` settings, such as `label`, and then the features."""
    targets = [(name, role) for role in extra if (name := getattr(spec, role))]
    return targets + [(name, group.kind.name) for group in spec.groups for name in group.columns]


def roles(spec: Spec, *extra: str) -> dict[str, str]:
    """The columns of `column_uses`, once each. Of several roles, a numeric one is listed, or else the last."""
    found: dict[str, str] = {}
    for name, role in column_uses(spec, *extra):
        if not is_numeric(found.get(name)):
            found[name] = role
    return found


def source_roles(spec: Spec, *extra: str) -> dict[str, str]:
    """What a reader looks for in the input: `roles`, and the columns that derived ones are computed from."""
    wanted, definitions = roles(spec, *extra), derived.parse_definitions(spec.derive)
    computed = {name: DERIVED for name in wanted if name.casefold() in definitions}
    paths = (".".join(path) for name in computed for path in definitions[name.casefold()].references)
    others = {definition.name: DERIVED for definition in definitions.values()}  # such as one that names the batches
    return others | wanted | computed | {path: MENTIONED for path in paths if path not in wanted}


def locate(wanted: Iterable[str], present: Sequence[str]) -> list[int]:
    """The position of each wanted column. As in Spark SQL, letter case does not count."""
    indices = _indices(present)
    return [_only(name, indices, present, "the input") for name in wanted]


def locate_paths(wanted: Iterable[str], present: Sequence[str], within: str = "the input") -> list[tuple[int, str]]:
    """For each dotted path, the position of the column in which it starts, and the rest of the path.

    The longest name wins, so a column that is itself called `a.b` comes before the field `b` of a column `a`.
    """
    indices, found = _indices(present), []
    for path in wanted:
        start = path
        while start.casefold() not in indices and "." in start:
            start = start.rpartition(".")[0]
        start = start if start.casefold() in indices and path != f"{start}." else path
        found.append((_only(start, indices, present, within), path[len(start) + 1 :]))
    return found


def advise_on_absent(name: str, present: Iterable[str]) -> str:
    """The end of an error about a column that the input lacks."""
    if name != "features":
        return nearest(name, present)
    return (
        "it is the default when no feature columns are named, so name them (--text, --categorical, ...), "
        "run suggest to see a proposal, or add --tune (tune=True) to have them chosen"
    )


def no_fields(path: str, rest: str, shown: str) -> InputError:
    """The error for a path that goes on, with `rest`, below a value that is neither a struct nor a map."""
    return InputError(
        f"the input has no column {path!r}, because {path[: -len(rest) - 1]!r} is {shown} and not a struct or a map; "
        f"correct the name, or compute the column with {named('derive')}"
    )


def _indices(present: Sequence[str]) -> dict[str, list[int]]:
    indices: dict[str, list[int]] = {}
    for index, name in enumerate(present):
        indices.setdefault(name.casefold(), []).append(index)
    return indices


def _only(name: str, indices: dict[str, list[int]], present: Sequence[str], within: str) -> int:
    if not (matches := indices.get(name.casefold())):
        raise InputError(f"{within} has no column {name!r}; {advise_on_absent(name, present)}")
    if len(matches) > 1:
        raise InputError(f"{within} has {len(matches)} columns named {name!r}; rename or drop one")
    return matches[0]


def check_type(name: str, role: str, dtype: pa.DataType | None, shown: str, spec: Spec) -> None:
    """`dtype` is None for a type that Arrow lacks, and `shown` is the type as the user knows it."""
    if dtype is None or not accepts(role, dtype):
        takes = KINDS[role].takes if role in KINDS else _TARGETS[role][1]
        raise InputError(
            f"column {name!r} is {shown}, but {named(role)} takes {takes}; cast it or give it another role"
        )
    if role == "text" and is_list(dtype) and spec.token_pattern:
        raise InputError(f"column {name!r} holds ready-made tokens; drop {named('token_pattern')}")
