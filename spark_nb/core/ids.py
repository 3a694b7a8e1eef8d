"""The present time, in the two forms that a model stores."""

import re
import secrets
from datetime import UTC, datetime

ID = re.compile(r"\d{8}T\d{6}-[0-9a-f]{8}")


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def new_id() -> str:
    """An id that sorts by age: the time in UTC, then the microsecond and 12 random bits in hexadecimal."""
    time = datetime.now(UTC)
    return f"{time:%Y%m%dT%H%M%S}-{time.microsecond:05x}{secrets.randbits(12):03x}"
