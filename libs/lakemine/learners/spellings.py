"""Which spellings of a label mean the same class."""

import re

POINT_ZERO = r"(?<=\d)\.0+$"
YES = {"yes", "y", "true", "t", "1", "positive", "pos"}
NO = {"no", "n", "false", "f", "0", "-1", "negative", "neg"}


def spellings_of(keys: set[str]) -> list[list[str]]:
    """The keys of each class, those that were seen first. -1, 0 and 1 are three classes."""
    if not keys <= YES | NO or {"0", "-1"} <= keys:
        return [[key] for key in sorted(keys)]
    other_scale = {"-1"} if "-1" not in keys else {"0"}
    sides = (side for side in (NO, YES) if side & keys)
    return [sorted(side & keys) + sorted(side - keys - other_scale) for side in sides]


def label_key(value: object) -> str:
    """A label read in Python, spelt as in `Labels.spellings`."""
    return re.sub(POINT_ZERO, "", str(value).strip(" ").lower())
