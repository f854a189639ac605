"""Dates as people write them, turned into ISO 8601. Models use this too, so it has no Spark."""

import datetime
import re
from collections.abc import Iterable

from lakemine.errors import DataError

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
ISO_DAY = r"\d{4}-\d\d-\d\d"
DIGITS_DAY = r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)"
"""The spelling whose order has to be found out."""
_ORDERS = ("dmy", "mdy", "ymd")
_MONTH = rf"(?P<m>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _YEAR = r"(?P<d>\d{1,2})(?:st|nd|rd|th|\.)?", r"(?P<y>\d{4}|\d\d)"
_CLOCK = (
    r"(?P<early>오전 |오후 )?(?P<hour>\d{1,2}):(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)?"
    r" ?(?P<late>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d:?\d\d)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAYS = (
    DIGITS_DAY,
    r"(?P<y>\d{4})[-/.년] ?(?P<m>\d{1,2})[-/.월] ?(?P<d>\d{1,2})[.일]?",
    rf"{_DAY}[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[-/ ]{_DAY}[-/, ]+{_YEAR}",
)
_SPELLINGS = [
    *(re.compile(rf"{_WEEKDAY}{day}(?:(?:t|,? (?:at )?){_CLOCK})?") for day in _DAYS),
    re.compile(rf"{_WEEKDAY}{_MONTH} {_DAY} {_CLOCK} (?P<y>\d{{4}})"),  # As Twitter writes them.
]


def to_iso(text: str, order: str) -> str | None:
    """None for what is no date. `order` matters only to the likes of 01/02/2024."""
    tidy = " ".join(text.lower().split())
    found = next(filter(None, (spelling.fullmatch(tidy) for spelling in _SPELLINGS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    if "y" not in parts:
        parts |= dict(zip(order, found.groups(), strict=False))
    year, month = int(parts["y"]), parts["m"]
    if len(parts["y"]) <= 2:
        year += 1900 if year >= 69 else 2000  # POSIX's rule.
    try:
        number = MONTHS.index(month) + 1 if month in MONTHS else int(month)
        day = datetime.date(year, number, int(parts["d"])).isoformat()
    except ValueError:
        return None
    if parts["hour"] is None:
        return day
    hour = int(parts["hour"])
    if half := parts["early"] or parts["late"]:
        hour = hour % 12 + 12 * (half in ("pm", "오후 "))
    return f"{day} {hour:02}:{parts['minute']}{parts['second'] or ':00'}{parts['zone'] or ''}"


def may_be_date(text: str) -> bool:
    return any(to_iso(text, order) for order in _ORDERS)


def order_of(texts: Iterable[str], column: str) -> str | None:
    """The one order in which the most of these are dates. None where no text has to show it."""
    days = sorted({found[0] for text in texts if (found := re.match(DIGITS_DAY, text.strip()))})
    readings = {order: [to_iso(day, order) for day in days] for order in _ORDERS}
    valid = {order: sum(map(bool, dates)) for order, dates in readings.items()}
    if not any(valid.values()):
        return None
    # A stray date or two that fit only one order may be slips, and settle nothing.
    best, *rivals = (o for o in _ORDERS if valid[o] >= 0.98 * max(valid.values()))
    for rival in rivals:
        for day, one, other in zip(days, readings[best], readings[rival], strict=True):
            if one and other and one != other:
                raise DataError(
                    f"'{column}' holds {day}, which may be {one} or {other}. Say which with "
                    f"--date-order {best} or {rival}, or write ISO dates."
                )
    return max((best, *rivals), key=valid.__getitem__)
