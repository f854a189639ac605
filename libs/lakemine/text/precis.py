"""The role operators and relation codes of a subject index.

KOSIS's own are not published with its abstract, so these follow PRECIS, which it builds on.
"""

import re
from collections.abc import Mapping
from typing import Literal, get_args

from lakemine.errors import DataError

Role = Literal["term", "action", "performer", "link", "dependent", "coordinate", "bound", "outer"]
Relation = Literal["see", "see also", "see also both ways"]

OPERATORS: dict[str, Role] = {
    "0": "term",  # Location.
    "1": "term",  # Key system, or the object of an action.
    "2": "action",  # Action or effect.
    "3": "performer",  # Performer or instrument.
    "4": "outer",  # Viewpoint.
    "5": "outer",  # Selected instance.
    "6": "outer",  # Form or audience.
    "f": "bound",  # Bound coordinate concept.
    "g": "coordinate",  # Ordinary coordinate concept.
    "p": "dependent",  # Part or property.
    "q": "dependent",  # Member of a quasi-generic group.
    "r": "dependent",  # Assembly.
    "s": "link",  # Role definer.
    "t": "link",  # Relation that the author attributes.
    "u": "action",  # Two-way interaction.
}
RELATIONS: dict[str, Relation] = {
    "m": "see",  # From a synonym to the preferred term.
    "n": "see also both ways",  # Between associated terms.
    "o": "see also",  # From a broader term to a narrower.
}


def code_of(written: object) -> str:
    return str(written).strip().strip("()$").lower()


def checked(table: Mapping[str, str], kinds: object, what: str) -> dict:
    """A user's table of codes, each with one of the `kinds` of behaviour."""
    found: dict[str, str] = {}
    for written, behaviour in table.items():
        code, kind = code_of(written), " ".join(str(behaviour).lower().split())
        if written is None or not re.fullmatch(r"\w+", code):
            raise DataError(f"The {what} '{written}' must be letters or digits.")
        if kind not in get_args(kinds):
            known = ", ".join(get_args(kinds))
            raise DataError(f"The {what} '{code}' is a '{behaviour}', but must be one of: {known}.")
        if found.setdefault(code, kind) != kind:
            raise DataError(f"The {what} '{code}' is listed twice.")
    if not found:
        raise DataError(f"The table of {what}s is empty.")
    return found
