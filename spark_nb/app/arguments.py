"""Flags and TOML configs. A config's entries go through the same parser as the flags that override them."""

import json
import re
import tomllib
from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import spark_nb
from spark_nb.app.help import GROUPS, Formatter, format_example, group_of, wrap
from spark_nb.core.setting_types import BOOLEAN, parse_by_label
from spark_nb.core.settings import SETTINGS, Setting, flag
from spark_nb.errors import InputError, nearest


class _Once(Action):
    """Refuses a second value, which argparse would let replace the first."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest, value) != value:
            is_input = self.metavar == "DATA" and self.dest != "output"
            hint = ", such as a folder or a glob like 'data/{a,b}.csv'" if is_input else ""
            raise InputError(f"{option} is given twice; give it one value{hint}")
        setattr(namespace, self.dest, value)


class _AllOf(Action):
    """Joins repeated SQL filters with AND."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, "")
        setattr(namespace, self.dest, f"({earlier}) AND ({value})" if earlier and value else earlier or value)


class Parser(ArgumentParser):
    """Keeps defaults and required flags aside, to apply them once the config is known."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_abbrev=False, add_help=False, formatter_class=Formatter, **kwargs)
        self.groups = {title: self.add_argument_group(title) for title in GROUPS}
        self.options: dict[str, Action] = {}
        self.defaults: dict[str, Any] = {}
        self.needed: list[str] = []
        self.paired: dict[str, bool] = {}  # whether a key may have many values

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")

    def option(self, name: str, help: str, default: Any = None, needed: bool = False, **kwargs: Any) -> None:
        kwargs.setdefault("action", _AllOf if kwargs.get("metavar") == "SQL" else _Once)
        help += " (required)" * needed
        self.options[name] = self.groups[group_of(name)].add_argument(
            flag(name), dest=name, default=SUPPRESS, help=help, **kwargs
        )
        self.defaults[name] = default
        self.needed += [name] * needed

    def switch(self, name: str, help: str) -> None:
        self.option(name, help, False, action="store_true")

    def several(self, name: str, help: str, metavar: str, default: Any = None, needed: bool = False) -> None:
        self.option(name, help, default, needed, action="extend", nargs="+", metavar=metavar)

    def pairs(self, name: str, help: str, many: bool = False) -> None:
        """A flag whose value is a dict. With `many` a key may repeat, and each key has the list of its values."""
        self.option(name, f"{help} (repeatable)", action="append", type=_pair, metavar="K=V")
        self.paired[name] = many

    def settings(self, names: Iterable[str]) -> None:
        """Flags for these settings of `Spec`. One that is not given is None."""
        for name in names:
            setting = SETTINGS[name]
            if setting.type is BOOLEAN:
                self.option(name, setting.doc, action="store_true")
            elif setting.type.repeated:
                self.several(name, setting.doc, setting.type.metavar)
            else:
                shown = setting.doc if setting.default is None else f"{setting.doc} (default: {setting.default})"
                self.option(name, shown, type=partial(_parse_setting, setting), metavar=setting.type.metavar)


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number, 1 or more")
    return int(text)


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise ArgumentTypeError(f"{text!r} is not between 0 and 1")
    return value


def _parse_setting(setting: Setting, text: str) -> Any:
    try:
        return setting.type.parse(text)
    except ValueError as error:
        builtin = setting.type.parse in (int, float)
        raise ArgumentTypeError(
            f"invalid {setting.type.parse.__name__} value: {text!r}" if builtin else str(error)
        ) from None


def given_settings(args: Namespace) -> dict[str, Any]:
    given = {name: value for name in SETTINGS if (value := getattr(args, name, None)) is not None}
    if "stop_words" in given:
        given["stop_words"] = [word for item in given["stop_words"] for word in _words_in(item)]
    return given


def _words_in(item: str) -> list[str]:
    """`the,a` is a list, and so is `the, a`. A comma in a number, or one with no word beside it, separates nothing."""
    words = [word.strip() for word in re.split(r"(?<!\d),|,(?!\d)", item)]
    return [item] if len(words) == 1 or not any(words) else list(filter(None, words))


def parse(argv: Sequence[str], commands: Mapping[str, Any]) -> Namespace:
    top, parsers = _build_parsers(commands)
    parsed, extra = top.parse_known_args(argv)
    parser, flags = parsers[parsed.command], vars(parsed)
    if extra:
        unknown = extra[0].partition("=")[0]
        raise InputError(f"unknown argument {unknown!r}; {nearest(unknown, map(flag, parser.options))}")
    config = _read_config(flags["config"], parser) if "config" in flags else {}
    merged = parser.defaults | config | flags
    for name, many in parser.paired.items():
        by_key = _by_key(name, config.get(name, []), many) | _by_key(name, flags.get(name, []), many)
        merged[name] = {key: values if many else values[0] for key, values in by_key.values()}
    if absent := [flag(name) for name in parser.needed if merged[name] in (None, "", [])]:
        parser.error(f"{' and '.join(absent)} must be given, as a flag or in --config")
    return Namespace(**merged)


def _build_parsers(commands: Mapping[str, Any]) -> tuple[Parser, dict[str, Parser]]:
    """The program's parser, and that of each command."""
    epilog = f"Run spark-nb COMMAND --help for a command's options.\n\n{format_example('train')}"
    top = Parser(prog="spark-nb", description="Naive Bayes on Apache Spark.", epilog=epilog)
    top.add_argument("-h", "--help", action="help", help="show this help")
    top.add_argument("--version", action="version", version=f"spark-nb {spark_nb.__version__}", help="show the version")
    choices = top.add_subparsers(title="commands", dest="command", required=True, metavar="COMMAND")
    for name, command in commands.items():
        texts = {"help": command.__doc__, "description": wrap(command.__doc__), "epilog": format_example(name)}
        command.configure(parser := choices.add_parser(name, **texts))
        _add_common(parser)
        needed = (f"{flag(option)} {parser.options[option].metavar}" for option in parser.needed)
        parser.usage = wrap(" ".join([parser.prog, *needed, "[options]"]), len("usage: "))
    return top, choices.choices


def _by_key(name: str, pairs: list[tuple[str, str]], many: bool) -> dict[str, tuple[str, list[str]]]:
    """Each key as it was first typed, with its values. Letter case counts only in Spark's settings."""
    found: dict[str, tuple[str, list[str]]] = {}
    for key, value in pairs:
        _, values = found.setdefault(key if name == "conf" else key.casefold(), (key, []))
        values += [] if value in values else [value]
        if len(values) > 1 and not many:
            raise InputError(f"{flag(name)} gives {key!r} two values; give it one")
    return found


def _add_common(parser: Parser) -> None:
    group, about = parser.groups[group_of("config")], "a TOML file of these options, which flags override"
    group.add_argument("--config", default=SUPPRESS, action=_Once, metavar="FILE", help=about)
    parser.option("report", "write the run's facts to this file, as JSON", metavar="FILE")
    parser.option("master", "the Spark master (default: local[*], or spark-submit's)", metavar="URL")
    parser.pairs("conf", "a Spark setting")
    group.add_argument("-h", "--help", action="help", help="show this help")


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise ArgumentTypeError("expected KEY=VALUE")  # not quoted, as it may be a secret
    return key.strip(), value


def _read_config(path: str, parser: Parser) -> dict[str, Any]:
    try:
        entries = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the config {path}: {error}; it must be a TOML file in UTF-8") from None
    argv: list[str] = []
    seen = set()
    for key, value in entries.items():
        if (name := key.lower().replace("-", "_")) in seen:
            raise InputError(f"{path} gives {flag(name)[2:]!r} twice, in two spellings; keep one")
        seen.add(name)
        if name not in parser.options:
            hint = nearest(key, (option.replace("_", "-") for option in parser.options))
            raise InputError(f"unknown key {key!r} in {path}; {hint}")
        action = parser.options[name]
        if action.nargs == 0:
            if not isinstance(value, bool):
                raise InputError(f"{key!r} in {path} must be true or false")
            argv += [flag(name)] * value
        else:
            argv += [f"{flag(name)}={text}" for text in _as_flag_values(value, action, name in parser.paired)]
    try:
        return vars(parser.parse_args(argv))
    except InputError as error:
        raise InputError(f"in {path}: {error}") from None


def _as_flag_values(value: Any, action: Action, paired: bool) -> list[str]:
    if isinstance(value, dict) and (paired or action.metavar == "NAME=SQL"):
        return list(_flattened(value))
    if isinstance(value, list) and (paired or action.nargs == "+" or isinstance(action, _AllOf)):
        return list(map(_as_text, value))
    by_label = action.dest in SETTINGS and SETTINGS[action.dest].type.parse is parse_by_label
    if isinstance(value, list | dict) and not by_label:
        raise InputError(f"{flag(action.dest)[2:]!r} in the config takes one value, not a list or table")
    return [_as_text(value)]


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """TOML reads an unquoted `spark.sql.x` as nested tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield from (f"{prefix}{key}={_as_text(item)}" for item in (value if isinstance(value, list) else [value]))


def _as_text(value: Any) -> str:
    return json.dumps(value, default=str) if isinstance(value, bool | list | dict) else str(value)
