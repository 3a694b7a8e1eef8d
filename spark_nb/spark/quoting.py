"""Users' names and values as SQL. Spark expands ${...} in any SQL text before it parses it, even between quotes."""

from spark_nb.errors import InputError

_VARIABLE = "${"


def quoted(name: str) -> str:
    """A name for `F.col`, which parses no SQL. Its dots and backticks are plain characters."""
    return "`" + name.replace("`", "``") + "`"


def sql_string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"


def sql_column(name: str) -> str:
    """A column in an expression."""
    return f"IDENTIFIER({sql_string(quoted(name))})" if _VARIABLE in name else quoted(name)


def sql_field(struct: str, name: str) -> str:
    """A field of the struct that this SQL gives."""
    return f"{struct}[{sql_string(name)}]" if _VARIABLE in name else f"{struct}.{quoted(name)}"


def sql_name(name: str) -> str:
    """The name of a table or of its partition column, or its path, in a statement."""
    if _VARIABLE in name:
        raise InputError(f"Spark's SQL would take the ${{...}} in {name!r} for a variable; use a name without it")
    return quoted(name)
