"""One file's bytes as rows of the `items` table."""

import bz2
import gzip
import io
import re
import zlib
from collections import Counter
from typing import Any

from lakemine.filings.facts import (
    Facts,
    cover_facts,
    filing_year,
    header_facts,
    path_facts,
    xbrl_facts,
)
from lakemine.filings.forms import FORMS
from lakemine.filings.items import Item, cut_items, no_business
from lakemine.filings.pages import Line, html_lines, is_html, parse_html, plain_lines

MOST_FILE_BYTES = 512 << 20
MOST_REPORT_BYTES = 64 << 20
"""Of the report itself, decompressed. The exhibits after it are never read."""
END_OF_REPORT = b"</DOCUMENT>"
_MOST_DEPTH, _MOST_PIECES = 20_000, 4_000_000
_TAG = re.compile(r"<(/?[a-z][\w:]*+)[^<>]*+(?<!/)>")
_NEVER_NESTS = re.compile("p|t[dhr]|li|d[dt]|br|hr|img|meta|link|col|input|option|page|a")
WRONG_ENCODING = "the file is not {} text: give its encoding"
_OPENERS: dict[str, Any] = {"gz": gzip.open, "bz2": bz2.open}
_NOT_TEXT = {
    b"%PDF": "a PDF",
    b"PK\3\4": "a zip archive",
    b"\x1f\x8b": "gzipped, but not named .gz",
}


class _Unreadable(Exception):
    """Its message is the filing's status."""


def parse_document(
    path: str, content: bytes | None, encoding: str = "utf-8"
) -> tuple[Facts, list[Item]]:
    """Never raises for a bad file: its Item 1 has the reason. No content means too large."""
    try:
        facts, lines = _read(_text_of(path, content, encoding), path_facts(path).get("cik"))
    except _Unreadable as reason:
        return path_facts(path), no_business(str(reason))
    facts = path_facts(path) | facts
    facts["year"] = filing_year(facts, path, lines)
    form = facts.get("form", "10-K")
    if not FORMS.match(form):
        return facts, no_business(f"it is a {form[:20]}, not a 10-K")
    numbered = any(re.match(r"(?i)\(?amendment no\b", line.text) for line in lines[:30])
    edition = None if "SB" in form else facts["year"]  # Form 10-KSB never gained 1A or 7A.
    return facts, cut_items(lines, "/A" in form or numbered, edition)


def _text_of(path: str, content: bytes | None, encoding: str) -> str:
    if content is None:
        raise _Unreadable(f"the file is over {MOST_FILE_BYTES >> 20} MB")
    opener = _OPENERS.get(path.rpartition(".")[2].lower(), lambda stream: stream)
    try:
        raw = opener(io.BytesIO(content)).read(MOST_REPORT_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise _Unreadable("the compressed file is damaged or cut short") from None
    if not raw:
        raise _Unreadable("the file is empty")
    for start, kind in _NOT_TEXT.items():
        if raw.startswith(start):
            raise _Unreadable(f"the file is {kind}")
    report, end, _ = raw.partition(END_OF_REPORT)
    if not end and len(raw) > MOST_REPORT_BYTES:
        raise _Unreadable(f"the report is over {MOST_REPORT_BYTES >> 20} MB")
    try:
        return report.decode(encoding)
    except UnicodeError:
        raise _Unreadable(WRONG_ENCODING.format(encoding)) from None


def _read(text: str, cik: str | None) -> tuple[Facts, list[Line]]:
    opening = re.search(r"<DOCUMENT>.{0,1000}?<TEXT>", text[:200_000], re.DOTALL)
    header, report = (text[: opening.end()], text[opening.end() :]) if opening else ("", text)
    report, tagged = report.partition("</TEXT>")[0], {}
    if report.count("\n") + report.count("<") > _MOST_PIECES:
        raise _Unreadable(f"the report has over {_MOST_PIECES:,} lines and tags")
    if is_html(report):
        _refuse_deep_nesting(report)
        tree = parse_html(report)
        tagged, lines = xbrl_facts(tree), html_lines(tree)
    else:
        lines = plain_lines(report)
    return cover_facts(lines) | tagged | header_facts(header or report[:5000], cik), lines


def _refuse_deep_nesting(report: str) -> None:
    """The time that HTML's parsing rules take grows with the square of the depth."""
    if report.count("<") - 2 * report.count("</") - report.count("/>") <= _MOST_DEPTH:
        return
    tags = Counter(_TAG.findall(report.lower()))
    nesting = (tag for tag in tags if not tag.startswith("/") and not _NEVER_NESTS.fullmatch(tag))
    if sum(max(tags[tag] - tags[f"/{tag}"], 0) for tag in nesting) > _MOST_DEPTH:
        raise _Unreadable(f"the HTML is nested over {_MOST_DEPTH:,} deep")
