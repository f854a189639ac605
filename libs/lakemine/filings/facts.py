"""Who filed a report and when: from its header, its XBRL, its cover and its path."""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from lakemine.filings.items import SIGNATURES
from lakemine.filings.pages import Line
from lakemine.tables.date_spellings import MONTHS

Facts = dict[str, Any]
"""Any of cik, name, form, sic, filed, period and year. What is unknown is left out."""

_HEADER = {
    "cik": r"(?:CENTRAL INDEX KEY:|<CIK>)\s*(\d+)",
    "name": r"(?:COMPANY CONFORMED NAME:|<CONFORMED-NAME>)[ \t]*(\S[^\r\n]*)",
    "form": r"(?:CONFORMED SUBMISSION TYPE:|<TYPE>)[ \t]*(\S+)",
    "sic": r"(?:STANDARD INDUSTRIAL CLASSIFICATION:|<ASSIGNED-SIC>)[^\d\r\n]*(?!0000)(\d{4})",
    "filed": r"(?:FILED AS OF DATE:|<FILING-DATE>)\s*(\d{8})",
    "period": r"(?:CONFORMED PERIOD OF REPORT:|<PERIOD>)\s*(\d{8})",
}
_XBRL = {
    "cik": "EntityCentralIndexKey",
    "name": "EntityRegistrantName",
    "form": "DocumentType",
    "period": "DocumentPeriodEndDate",
}
_MONTH = rf"({'|'.join(MONTHS)})[a-z]*\.?"
_DATE = re.compile(
    rf"\b(?:{_MONTH}\s*(\d\d?)|(\d\d?)(?:\w\w)?\s+(?:day\s+of\s+)?{_MONTH})\s*,?\s*(\d{{4}})", re.I
)
_COVER_FORM = re.compile(r"^form\s+(10-?\s?[KQ][\w/]*|[248]0?-[FK]|S-\d+)", re.I | re.MULTILINE)
_COVER_NAME = re.compile(
    r"^(.+)\s*\((?:exact )?name of (?:the )?(?:registrant|small|issuer)", re.I | re.MULTILINE
)
_UNDER_FILE_NUMBER = re.compile(
    r"commission file n.*\d\n(.+(?:inc|corp|co|ration|company)\.?)\n", re.I
)
_COVER_PERIOD = re.compile(r"year\s+ended:?\s+(.{8,25})", re.IGNORECASE | re.DOTALL)
_PATH_CIK = re.compile(r"edgar[/_]data[/_](\d{1,10})[/_]|\bCIK[-_=]?(\d{1,10})|/(000\d{7})/", re.I)
_ACCESSION = re.compile(r"(?<!\d)\d{10}(?:-(\d\d)-\d{6}|(\d\d)\d{6})(?!\d)")
_USUAL_DELAY, _LONGEST_DELAY = timedelta(days=75), timedelta(days=548)


def header_facts(header: str, cik: str | None) -> Facts:
    """Of a joint filing, those of the filer with this CIK, or else of the first."""
    shared, *filers = re.split(r"(?=FILER:|<FILER>)", header)
    own = [filer for filer in filers if re.search(rf"(?:KEY:|<CIK>)\s*0*{cik}\b", filer)]
    header = shared + "".join(own or filers)
    found = {key: re.search(pattern, header) for key, pattern in _HEADER.items()}
    return _typed({key: match[1] for key, match in found.items() if match})


def xbrl_facts(tree: LexborHTMLParser) -> Facts:
    tagged = {node.attrs["name"]: node for node in reversed(tree.css("[name^='dei:']"))}
    nodes = {key: tagged.get(f"dei:{name}") for key, name in _XBRL.items()}
    return _typed({key: node.text() for key, node in nodes.items() if node is not None})


def cover_facts(lines: list[Line]) -> Facts:
    cover = "\n".join(line.text[:300] for line in lines[:80])
    patterns = {"form": _COVER_FORM, "name": _COVER_NAME, "period": _COVER_PERIOD}
    found = {key: pattern.search(cover) for key, pattern in patterns.items()}
    found["name"] = found["name"] or _UNDER_FILE_NUMBER.search(cover)
    return _typed({key: match[1] for key, match in found.items() if match})


def path_facts(path: str) -> Facts:
    match = _PATH_CIK.search(path)
    return _typed({"cik": next(filter(None, match.groups()))} if match else {})


def filing_year(facts: Facts, path: str, lines: list[Line]) -> int | None:
    """A main document on its own does not say when it was filed, but other things do."""
    if "filed" in facts:
        return facts["filed"].year
    if accession := _ACCESSION.search(path):
        year = int(accession[1] or accession[2])
        return year + (1900 if year >= 93 else 2000)
    period = facts.get("period")
    signed = [
        day
        for place, line in enumerate(lines)
        if SIGNATURES.fullmatch(line.text)
        for day in _dates(" ".join(after.text for after in lines[place : place + 25]))
        if period is None or period < day < period + _LONGEST_DELAY
    ]
    if signed:
        return signed[0].year
    return period and (period + _USUAL_DELAY).year


def _typed(texts: dict[str, str]) -> Facts:
    facts: Facts = {key: " ".join(text.split()) for key, text in texts.items()}
    for key in facts.keys() & {"filed", "period"}:
        facts[key] = next(iter(_dates(facts[key])), None)
    if "cik" in facts:
        facts["cik"] = facts["cik"].lstrip("0")
    if "form" in facts:
        facts["form"] = facts["form"].upper().replace(" ", "")
    return {key: value for key, value in facts.items() if value}


def _dates(text: str) -> list[date]:
    days = []
    with suppress(ValueError):
        days.append(date.fromisoformat(text))
    for month, day, day_first, month_second, year in _DATE.findall(text):
        with suppress(ValueError):
            number = MONTHS.index((month or month_second).lower()) + 1
            days.append(date(int(year), number, int(day or day_first)))
    for month, day, year in re.findall(r"\b(\d\d?)/(\d\d?)/(\d{4})\b", text):
        with suppress(ValueError):
            days.append(date(int(year), int(month), int(day)))
    return [day for day in days if 1900 <= day.year < 2200]  # The others are slips.
