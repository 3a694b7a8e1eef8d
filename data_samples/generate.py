"""Writes the synthetic samples in this folder. No row describes a real message, person or company."""

from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

MESSAGES = {
    "spam": (
        ["Congratulations!", "URGENT:", "Last chance,", "Dear customer,", "Hi,", "🎉"],
        ["claim your free prize", "win big money", "get a cheap loan", "confirm your account", "call me back"],
        ["now", "today only", "at this link", "before midnight", "please"],
    ),
    "ham": (
        ["Hi,", "Morning!", "Sorry,", "Quick one:", "Thanks,", "URGENT:"],
        ["move the project meeting", "send the notes", "are you free for lunch", "call me back", "see you at the café"],
        ["tomorrow", "at noon", "when you can", "now", "please"],
    ),
}
# By team: phrases, the odds of each channel, the typical order value, and the odds of an earlier contact.
TICKETS = {
    "billing": (["charged twice", "wrong invoice", "refund not received", "card declined"], [6, 3, 1], 90, 0.2),
    "delivery": (["parcel is late", "box arrived damaged", "wrong address", "no tracking"], [2, 3, 5], 55, 0.45),
    "technical": (["cannot log in", "app crashes", "reset link broken", "page will not load"], [2, 7, 1], 35, 0.1),
}
VAGUE = ["problem with my order", "need help", "second time asking", "not what I expected"]


def message(random: Random, number: int) -> dict[str, Any]:
    label = "spam" if random.random() < 0.3 else "ham"
    return {"id": number, "text": " ".join(map(random.choice, MESSAGES[label])), "label": label}


def ticket(random: Random, number: int) -> dict[str, Any]:
    team = random.choices(list(TICKETS), [4, 4, 2])[0]
    phrases, channels, value, repeat = TICKETS[team]
    subject = random.choice(phrases if random.random() < 0.7 else VAGUE)
    return {
        "id": number,
        "day": date(2026, 1, 29) + timedelta(number % 3),
        "subject": random.choice(["", "Help: ", "Urgent! ", "Hello, "]) + subject,
        "channel": random.choices(["email", "chat", "phone"], channels)[0],
        "order_value": None if random.random() < 0.05 else round(abs(random.gauss(value, 20)), 2),
        "earlier_contacts": sum(random.random() < repeat for _ in range(6)),
        "team": team,
    }


def event(random: Random, number: int) -> dict[str, Any]:
    """A ticket as a lake would hold it: nested, over ten days. The last day's are not labelled yet."""
    flat, day = ticket(random, number), date(2026, 3, 1) + timedelta(number % 10)
    hour = int(random.gauss(20 if flat["team"] == "technical" else 12, 4)) % 24
    return {
        "id": number,
        "dt": day,
        "created_at": datetime.combine(day, time(hour, random.randrange(60)), UTC),
        "payload": {"subject": flat["subject"], "channel": flat["channel"]},
        "customer": {"order_value": flat["order_value"], "earlier_contacts": flat["earlier_contacts"]},
        "team": None if day.day == 10 else flat["team"],
    }


def write(name: str, records: list[dict[str, Any]]) -> None:
    table = pa.Table.from_pylist(records).replace_schema_metadata({"origin": "synthetic"})
    pq.write_table(table, Path(__file__).with_name(f"{name}.parquet"))


def main() -> None:
    for name, make, rows in (("messages", message, 500), ("tickets", ticket, 1500)):
        random = Random(name)
        write(name, [make(random, number) | {"split": "train" if number % 5 else "test"} for number in range(rows)])
    random = Random("events")
    write("ticket_events", [event(random, number) for number in range(3000)])


if __name__ == "__main__":
    main()
