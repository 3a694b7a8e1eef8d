"""Keeps credentials out of everything that we print or store."""

import re
from collections.abc import Iterable

from spark_nb.errors import InputError

_HIDDEN = "***"
_SECRET_NAME = (
    r"secret|passw|pwd|token(?![-_]?pattern)|credential|[._-]key\b|(?:access|api|account).?key"
    r"|\bsas\b|\bsig\b|signature|authorization"
)
_PASSWORD_IN_URI = re.compile(r"(?<=://)[^/:@\s\[]*:(?!\d+/)([^@\s]+)@")
_ASSIGNMENT = re.compile(r"(?=(?:^|[?&;=\s])([\w.-]+)=([^&;\s]+))")
_COLUMN_FLAGS = ("-partition", "-where", "-derive")  # in these, a name such as date_key is a column's
_KEY_SUFFIX = re.compile(r"(?<!access)(?<!api)(?<!account)_key(?==)", re.IGNORECASE)
_SHORTEST = 4  # hiding every "1" or "no" would garble a message and protect nothing


class Secrets:
    def __init__(self, argv: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        flag = ""
        for argument in argv:
            flag = argument.partition("=")[0] if argument.startswith("--") else flag
            self.learn([("", _KEY_SUFFIX.sub("", argument) if flag.endswith(_COLUMN_FLAGS) else argument)])

    def learn(self, options: Iterable[tuple[str, str]]) -> None:
        for key, value in options:
            self._values.update(_PASSWORD_IN_URI.findall(value))
            for name, text in [(key, value), *_ASSIGNMENT.findall(value)]:
                if re.search(_SECRET_NAME, name, re.IGNORECASE) and not name.endswith(("provider", "enabled")):
                    self._values.add(text)

    def hide(self, text: str) -> str:
        text = hide_uri_passwords(text)
        for value in self.values:
            text = text.replace(value, _HIDDEN)
        return text

    @property
    def values(self) -> list[str]:
        """Those worth hiding, the longest first, as one may hold another."""
        worth = (value for value in self._values if len(value) >= _SHORTEST and value.lower() not in ("true", "false"))
        return sorted(worth, key=len, reverse=True)


def hide_uri_passwords(text: str) -> str:
    return _PASSWORD_IN_URI.sub(f"{_HIDDEN}@", text)


def check_uri(uri: str, option: str) -> None:
    """Spark writes paths into its logs, its UI and table metadata, where we could not hide a secret."""
    query = uri.partition("?")[2] if "://" in uri else ""
    if _PASSWORD_IN_URI.search(uri) or ("=" in query and re.search(_SECRET_NAME, query, re.IGNORECASE)):
        raise InputError(f"{option} has a credential in its URI; give it to Spark as a spark.hadoop.* setting")
