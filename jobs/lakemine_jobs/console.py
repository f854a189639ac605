"""What a person sees in the terminal."""

from __future__ import annotations

import json
import logging
import warnings
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lakemine.reports.content import Listing, cell_text, metrics_listing
from lakemine.secrets import without_secrets

if TYPE_CHECKING:
    from lakemine_jobs.result import Result

_ROWS_SHOWN = 10


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        Console(stderr=True).print(_plain(self.format(record), "dim"), soft_wrap=True)


def set_up_logging(verbose: bool, as_json: bool) -> None:
    # Silent under --json, since spark-submit merges standard error into standard output.
    level = logging.DEBUG if verbose else logging.ERROR if as_json else logging.INFO
    for name in ("lakemine", "lakemine_jobs"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_Progress()], False
        logger.setLevel(level)
    if not verbose:
        warnings.simplefilter("ignore")
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger", "py4j"):
            logging.getLogger(name).disabled = True


def say(text: str, style: str = "") -> None:
    Console().print(_plain(text, style), soft_wrap=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def show_listing(listing: Listing, most: int | None = None) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(listing.columns):
        is_text = not listing.rows or isinstance(listing.rows[0][index], str)
        table.add_column(_plain(name), justify="left" if is_text else "right", overflow="fold")
    for row in listing.rows[:most]:
        table.add_row(*(_plain(cell_text(value)) for value in row))
    Console().print(table)


def show_result(result: Result, as_json: bool) -> None:
    if as_json:
        return show_json(result.as_dict())
    outcome = result.outcome
    say(f"\n{outcome.headline}", "bold")
    for listing in outcome.listings[:1]:
        show_listing(listing, _ROWS_SHOWN)
    show_listing(metrics_listing(outcome.metrics, outcome.baseline))
    for note in result.notes:
        say(note, "yellow")
    for table in result.tables.values():
        say(f"Table   {table.location} (version {table.version}, {table.rows:,} rows)")
    if held := result.registration:
        say(f"Model   {result.model_uri} is @{held['alias']}: {held['reason']}")
    elif result.model_uri:
        say(f"Model   {result.model_uri}")
    for place in result.files.values():
        say(f"File    {place}")
    say(f"Report  {result.report}")
    say(f"Run     {result.run_id}, {sum(result.seconds.values()):.0f} s")


def _plain(text: str, style: str = "") -> Text:
    """Users' text must not be read as markup or as terminal escapes."""
    safe = without_secrets(text)
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in safe), style)
