"""Batch ids. One batch has one id, whatever the type of its column and the time zone of the session."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from spark_nb.core.ids import new_id
from spark_nb.errors import InputError

UNNAMED = "unnamed-"  # starts a batch id that was made up

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")  # 007 and 1.10 are codes, and stay as they are
_SCIENTIFIC = re.compile(r"-?\d\.\d+E-?\d{1,3}")  # as Spark spells the double 20260130.0
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_WEST, _EAST, _DAY = timedelta(hours=-12), timedelta(hours=14), timedelta(hours=23)
_COMPARED = 24  # batches; over many more, the clocks may have changed


class Batch(NamedTuple):
    """A value of the batch column."""

    id: str
    rows: int  # those that have a label and a weight above 0
    text: str  # as this session casts it to a string, which is the id that format 1 stored
    instant: datetime | None = None  # in UTC; a date or a local time is taken to be in the session's time zone


def batch_ids(given: str | Sequence[str] | None) -> tuple[str, ...]:
    if given is None:
        return (UNNAMED + new_id(),)
    ids = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
    if not ids or not all(str(one).strip() for one in ids):
        raise InputError("a batch id is empty; name the batch, for example by its date")
    return tuple({batch_key(text): text for text in (str(one).strip() for one in ids)}.values())


def standard_id(text: str) -> str:
    """5.0 is 5, a local midnight is its date, and an instant is given in UTC with a Z."""
    if _SCIENTIFIC.fullmatch(text):
        return format(Decimal(text).normalize(), "f")
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    if time := parse_time(text):
        return instant_id(time) if time.tzinfo else str(time).removesuffix(" 00:00:00")
    return text


def instant_id(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def batch_key(text: str) -> str:
    """What two ids of one batch share. With no session to ask, a time that names no zone is taken to be in UTC."""
    return instant_id(_as_utc(time)) if (time := parse_time(text)) else standard_id(text)


def missing_from(held: Iterable[str], batches: Iterable[str], made_up: bool = True) -> list[str]:
    keys = set(map(batch_key, held))
    return [batch for batch in batches if batch_key(batch) not in keys and (made_up or not batch.startswith(UNNAMED))]


def list_some(batches: Sequence[str]) -> str:
    return ", ".join(batches[:5]) + f" and {len(batches) - 5:,} more" * (len(batches) > 5)


def in_order(batches: Iterable[Batch]) -> list[Batch]:
    """In the order of their column. Numbers and times that came as text sort as numbers and times."""
    found = list(batches)
    if all(batch.instant for batch in found):
        return sorted(found, key=lambda batch: (batch.instant, batch.id))
    if all(_NUMBER.fullmatch(batch.id) for batch in found):
        return sorted(found, key=lambda batch: (Decimal(batch.id), batch.id))
    return sorted(found, key=lambda batch: batch.id)


def precedes(one: str, other: str) -> bool:
    """Whether the first id comes before the second in the order of their column."""
    batches = [Batch(batch_key(text), 0, text) for text in (other, one)]
    return in_order(batches)[0] is batches[1]


def looks_like(one: str, value: str) -> bool:
    """Whether an id may be a value of the same column: `2026-01-29` beside `2026-02-01`, but not `history`."""
    ours, theirs = (re.sub(r"\d{1,3}", "0", standard_id(text)) for text in (one, value))
    return ours == theirs or bool(parse_time(one) and parse_time(value))


def match_held(batches: Sequence[Batch], held: Iterable[str]) -> dict[str, str]:
    """For each of these batches that a model holds, the id under which it does."""
    stored, matches = {standard_id(one): one for one in held}, {}
    for batch in batches:
        spellings = batch.id, standard_id(batch.text), instant_id(batch.instant) if batch.instant else ""
        if found := next((stored[text] for text in spellings if text in stored), None):
            matches[batch.id] = found
    return matches | _match_across_zones(batches, stored.values(), matches)


def _match_across_zones(batches: Sequence[Batch], held: Iterable[str], exact: dict[str, str]) -> dict[str, str]:
    """Pair instants with the dates or local times of a session in another time zone, such as format 1 stored.

    No zone is more than 14 hours from UTC, so that is decidable for batches that are a day or more apart.
    """
    ours = {batch: time for batch in batches if (time := parse_time(batch.id))}
    zoned = any(time.tzinfo for time in ours.values())
    theirs = {one: _as_utc(time) for one in held if (time := parse_time(one)) and bool(time.tzinfo) != zoned}
    if not (_daily(map(_as_utc, ours.values())) and _daily(theirs.values())):
        if zoned and theirs:
            _check_not_shifted(ours, theirs)
        return {}
    matches, taken = {}, set(exact.values())
    unmatched = {one: time for one, time in theirs.items() if one not in taken}
    for batch, time in ours.items():
        if batch.id in exact or not batch.instant:
            continue
        sign, here = (1, parse_time(batch.text) or time) if zoned else (-1, batch.instant)
        near = {one: other for one, other in unmatched.items() if _WEST <= sign * (other - _as_utc(time)) <= _EAST}
        if not near or any(other.time() == here.time() for other in near.values()):
            continue  # a batch at the same hour of another day, in this session's own zone
        (one, other), *more = near.items()
        if more or (len(ours) + len(theirs) == 2 and other != _as_utc(time)):
            raise _unknown_zone(batch, one)
        matches[batch.id] = one
    return matches


def _check_not_shifted(instants: dict[Batch, datetime], local: dict[str, datetime]) -> None:
    """Hours cannot be paired. Refuse those that start just as the model's do, but for the offset of another zone."""
    batch, held = min(instants, key=instants.__getitem__), sorted(local, key=local.__getitem__)
    offset, here = local[held[0]] - instants[batch], _as_utc(parse_time(batch.text) or instants[batch])
    times = [local[one] for one in held]
    carries_on = len(times) > 1 and here - times[-1] == times[-1] - times[-2]
    fits = _WEST <= offset <= _EAST and {time - offset for time in times[:_COMPARED]} <= set(instants.values())
    if fits and here != times[0] and not carries_on:
        raise _unknown_zone(batch, held[0])


def _unknown_zone(batch: Batch, held: str) -> InputError:
    return InputError(
        f"batch {batch.id} may be the model's batch {held} in another time zone; set "
        "spark.sql.session.timeZone as it was in training, or name a new batch with --batch-id"
    )


def _daily(times: Iterable[datetime]) -> bool:
    return all(later - earlier >= _DAY for earlier, later in pairwise(sorted(times)))


def _as_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def parse_time(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text) if _TIME.fullmatch(text) else None
    return None
