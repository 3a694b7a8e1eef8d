"""The read options of CSV and TSV files."""

import codecs
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields

from spark_nb.errors import InputError, nearest

_SPARK_NAMES = {"delimiter": "sep", "charset": "encoding", "nullvalue": "null_value", "skiprows": "skip_rows"}
_CHARACTERS = {"tab": "\t", "\\t": "\t", "space": " ", "none": ""}


@dataclass(frozen=True)
class CsvOptions:
    """The read options, as the user typed them."""

    sep: str = ""
    quote: str = '"'
    escape: str = ""
    encoding: str = "utf-8"
    header: str = "true"
    columns: str = ""
    skip_rows: str = "0"
    null_value: str = ""
    decimal: str = "."
    thousands: str = ""
    ragged: str = "refuse"

    @classmethod
    def of(cls, options: Mapping[str, str], tabs: bool) -> "CsvOptions":
        known, given = [field.name for field in fields(cls)], dict[str, str]()
        for key, value in options.items():
            name = _SPARK_NAMES.get(key.lower(), key.lower().replace("-", "_"))
            if name not in known:
                raise InputError(
                    f"CSV has no read option {key!r}; {nearest(key, (k.replace('_', '-') for k in known))}"
                )
            if name in given:
                raise InputError(f"the read option {name.replace('_', '-')} is given twice, in two spellings; keep one")
            given[name] = value.lower() if name in ("header", "ragged") else value
        for name in {"sep", "quote", "thousands"} & given.keys():
            given[name] = _CHARACTERS.get(given[name].lower(), given[name])
        implied = ({"sep": "\t"} if tabs else {}) | ({"header": "false"} if "columns" in given else {})
        return cls(**implied | given)

    def __post_init__(self) -> None:
        valid = {name: len(getattr(self, name)) <= 1 for name in ("sep", "quote", "escape")}
        valid |= {"header": self.header in ("true", "false"), "skip_rows": self.skip_rows.isdecimal()}
        valid |= {"decimal": self.decimal in (".", ","), "ragged": self.ragged in ("refuse", "fill"), "encoding": False}
        valid["thousands"] = self.thousands in ("", ",", ".", " ", "'") and self.thousands != self.decimal
        with suppress(LookupError):
            valid["encoding"] = bool(codecs.lookup(self.encoding))
        for name in (name for name, good in valid.items() if not good):
            raise InputError(
                f"read option {name.replace('_', '-')}={getattr(self, name)} is not valid; see docs/files.md"
            )
