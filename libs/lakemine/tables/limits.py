"""The sizes past which an input is refused."""

from lakemine.errors import DataError

MOST_COLUMNS = 5_000
MOST_CHARACTERS = 20_000_000
"""In one row, and so in one document."""
MOST_DEPTH = 100
"""Of JSON's objects and arrays."""
MOST_WORKBOOK_BYTES = 500 << 20
"""Unpacked. A workbook is read whole, by the driver."""


def check_columns(count: int, name: object) -> None:
    if count > MOST_COLUMNS:
        raise DataError(
            f"{name} has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Drop some, or give "
            "the right --delimiter."
        )


def row_too_long(name: object) -> DataError:
    return DataError(
        f"{name} has a row of over {MOST_CHARACTERS:,} characters, which is the limit. Split it, "
        "or look for a quote that is never closed."
    )
