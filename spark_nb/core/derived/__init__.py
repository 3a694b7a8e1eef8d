"""Derived columns: `NAME=SQL`, stored in a model and computed from each row.

A model must stay data, so the SQL is checked here, with no JVM, before Spark ever parses it. The check works on
tokens. It need not prove that the SQL is valid, only that it can do nothing but compute a value from one row.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from spark_nb.core.derived.functions import ALLOWED, TEXT
from spark_nb.errors import InputError

_LONGEST = 100_000  # characters, with earlier definitions written out
# Strings and quoted names end exactly where they do in Spark's lexer. What is not listed, such as `;`, is refused.
_TOKEN = re.compile(
    r"""(?P<string>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?P<quoted>`(?:[^`]|``)*`)"""
    r"|(?P<number>\d\w*)|(?P<word>\w+)|(?P<symbol>->|::|(?!--|/\*)[-()\[\],.+*/%<>=!&|^~:])|(?P<other>\S)",
    re.DOTALL,
)
_OPERATORS = {"and", "or", "not", "in", "is", "between", "like", "ilike", "rlike", "regexp", "div", "escape", "case"}
_OPERATORS |= {"when", "then", "else", "as", "from", "for", "placing", "distinct", "interval", "to", "collate"}
_CONSTANTS = {"true", "false", "null", "both", "leading", "trailing"}
_CLOCKS = re.compile(r"current_(?:date|time|timestamp|user|path|schema|catalog|database)|session_user|_metadata")
_CLOCK_WORDS = re.compile(r"""r?['"]\s*(?:now|today|tomorrow|yesterday)\b[\s\w/+:-]*['"]""")
_MATCHES = ("like", "ilike", "rlike", "regexp")
_TAKE_FROM = ("extract", "substr", "substring", "trim", "overlay")
_TAKE_A_UNIT = ("extract", "timestampadd", "timestampdiff")


class Token(NamedTuple):
    kind: str  # a group of `_TOKEN`
    text: str
    start: int

    @property
    def name(self) -> str:
        return self.text[1:-1].replace("``", "`") if self.kind == "quoted" else self.text

    @property
    def folded(self) -> str:
        return self.text.casefold()


class Definition(NamedTuple):
    name: str
    sql: str  # over the input's own columns: any earlier derived column is written out
    references: tuple[tuple[str, ...], ...]  # the columns that it mentions, each with the fields that follow
    functions: frozenset[str]


_EDGE = Token("edge", "", 0)


@lru_cache(maxsize=64)
def parse_definitions(items: tuple[str, ...]) -> dict[str, Definition]:
    """The definitions by case-folded name. Anything but a deterministic expression over one row is refused."""
    found: dict[str, Definition] = {}
    pairs = [item.split("=", 1) for item in items]
    for at, (name, sql) in enumerate(pairs):
        if name.casefold() in found:
            raise InputError(f"derivedCols (--derive) defines {name!r} twice; define it once")
        if fault := next(_faults(sql), None):
            raise InputError(
                f"derivedCols (--derive) {name}={sql[:80]} {fault}; "
                "a derived column must be a deterministic expression of built-in functions over one row"
            )
        undefined = {later.casefold() for later, _ in pairs[at:]}
        for token, _ in reversed(list(_references(_tokens(sql)))):
            if token.name.casefold() in undefined:
                raise InputError(
                    f"derivedCols (--derive) {name} uses {token.name!r} before it is derived; "
                    "give each derived column a name that the input lacks, and define it before its use"
                )
            if earlier := found.get(token.name.casefold()):
                sql = f"{sql[: token.start]}({earlier.sql}){sql[token.start + len(token.text) :]}"
            if len(sql) > _LONGEST:
                raise InputError(f"derivedCols (--derive) {name} has over {_LONGEST:,} characters; shorten it")
        tokens = _tokens(sql)
        calls = (token.folded for _, token, after, _ in _in_context(tokens) if after.text == "(")
        paths = tuple(dict.fromkeys(path for _, path in _references(tokens)))
        found[name.casefold()] = Definition(name, sql, paths, ALLOWED.intersection(calls))
    return found


def check_used(items: tuple[str, ...], named: Iterable[str | None]) -> None:
    """Refuse a derived column that is not among the `named` columns, and that no other one is computed from."""
    used = {name.casefold() for name in named if name}
    used |= {path[0].casefold() for item in items for _, path in _references(_tokens(item.partition("=")[2]))}
    for key, definition in parse_definitions(items).items():
        if key not in used:
            raise InputError(
                f"derivedCols (--derive) makes {definition.name!r}, which nothing uses; "
                f"give it a role, such as --categorical {definition.name}, or drop it"
            )


def _tokens(sql: str) -> list[Token]:
    return [Token(str(found.lastgroup), found[0], found.start()) for found in _TOKEN.finditer(sql)]


def _in_context(tokens: list[Token]) -> Iterator[tuple[Token, Token, Token, list[str]]]:
    """Each token between its neighbours, with the word before each parenthesis that is open there."""
    calls: list[str] = []
    for before, token, after in zip([_EDGE, *tokens], tokens, [*tokens[1:], _EDGE], strict=False):
        yield before, token, after, calls
        if token.text == "(":
            calls.append(before.folded)
        elif token.text == ")" and calls:
            calls.pop()


def _faults(sql: str) -> Iterator[str]:
    if "${" in sql:  # Spark fills it in from the environment, even inside a string
        yield "has a ${...} variable"
    tokens = _tokens(sql)
    for before, token, after, calls in _in_context(tokens):
        word, call = token.folded if before.text != "." else "", calls[-1] if calls else ""
        starts_query = before.text == "(" and word in ("table", "values", "with", "from")
        if token.kind == "other":
            yield "has a comment" if token.text in "-/" else f"has a stray {token.text}"
        elif starts_query or word in ("select", "using", "over"):
            yield f"has a subquery or a window (if {token.text} is a column, write `{token.text}`)"
        elif word == "from" and call not in _TAKE_FROM and before.folded != "distinct":
            yield f"has a subquery (if {token.text} is a column, write `{token.text}`)"
        elif token.text == ")" and not calls:
            yield "closes a parenthesis that is not open"
        elif token.text == "*" and before.text in ("", "(", ",", ".") and after.text in ("", ")", ","):
            yield "takes all columns with *"
        elif word and _CLOCKS.fullmatch(token.name.casefold()):
            yield f"uses {token.name}, which is not a value of the row"
        elif _CLOCK_WORDS.fullmatch(word) and call not in TEXT and before.folded not in _MATCHES:
            yield f"has {token.text}, which Spark can read as the present date (to match that text, use LIKE)"
        elif after.text == "(" and token.kind != "symbol" and not _may_call(word, before):
            yield f"calls {token.name}, which is not one of the allowed functions"
        elif token.text == "(" and after.text == ")" and before.folded == "unix_timestamp":
            yield "reads the clock with unix_timestamp()"


def _may_call(word: str, before: Token) -> bool:
    quantifier = word in ("any", "some", "all") and before.folded in _MATCHES
    return word in ALLOWED or word in _OPERATORS or quantifier or (word == "varchar" and before.folded in ("as", "::"))


def _references(tokens: list[Token]) -> Iterator[tuple[Token, tuple[str, ...]]]:
    """Each token that names a column, with its dotted path. A word right after a value is a keyword or a unit."""
    variables, after_value, type_depth = _lambda_variables(tokens), False, 0
    for at, (before, token, after, calls) in enumerate(_in_context(tokens)):
        keyword = token.kind == "word" and token.folded in _OPERATORS and before.text != "."
        type_depth = len(calls) if token.folded == "as" else type_depth * (len(calls) >= type_depth)
        is_unit = before.text == "(" and calls[-1] in _TAKE_A_UNIT
        is_part = before.folded in (".", ":", "::", "to", "collate") or type_depth or is_unit
        is_syntax = keyword or token.folded in _CONSTANTS or after.text == "(" or _is_typed_literal(token, after)
        is_name = token.kind in ("word", "quoted") and token.name.casefold() not in variables
        if is_name and not (after_value or is_part or is_syntax):
            path = [token.name]
            while at + 2 < len(tokens) and tokens[at + 1].text == ".":
                path.append(tokens[at := at + 2].name)
            yield token, tuple(path)
        after_value = token.text in ")]" or not (keyword or token.kind == "symbol")


def _is_typed_literal(token: Token, after: Token) -> bool:
    return token.kind == "word" and after.kind == "string"


def _lambda_variables(tokens: list[Token]) -> set[str]:
    """The names in `x -> ...` and `(k, v) -> ...`."""
    names = set()
    for arrow in (at for at, token in enumerate(tokens) if token.text == "->" and at):
        first = arrow - 1
        while tokens[arrow - 1].text == ")" and first and tokens[first].text != "(":
            first -= 1
        names |= {token.name.casefold() for token in tokens[first:arrow]}
    return names
