"""Cutting a report into its items, and judging whether each cut can be trusted."""

import re
from bisect import bisect
from dataclasses import dataclass

from lakemine.filings.forms import ALWAYS_THERE, ON_THE_FORM_BY, ORDER, is_title_of
from lakemine.filings.headings import PAGES, Heading, Outline, find_headings, is_running_header
from lakemine.filings.pages import Line

OK = "ok"
SIGNATURES = re.compile(r"signatures?\W*", re.IGNORECASE)
_ATTESTATION = re.compile(
    r"(?:pursuant to|in accordance with) (?:the requirement|section)|duly caused", re.IGNORECASE
)
_PART = re.compile(r"part\s+[IV1-4]+\W*(?:\(?continued\)?|other information)?", re.IGNORECASE)
_LATER_PART = re.compile(r"part\s+(?:III?|IV)\W*", re.IGNORECASE)
_LETTERED = re.compile(r"item\W*(\d[A-C])\b", re.IGNORECASE)
_POINTER = re.compile(
    r"incorporated\s+(?:\w+\s+){0,5}by\s+(?:this\s+)?reference|\b(?:on|see|at)\s+pages?\s+[\dF]|"
    r"\bbegins?\s+on\s+the\s+page\b|reference\s+is\s+made|\b(?:see|refer\s+to)\b.{0,80}\b(?:item|report|exhibit)\b|"
    r"\b(?:contained|appears?|included|described|set forth|found|submitted)\b.{0,40}"
    r"\b(?:annual report|exhibit|proxy statement|separate section)\b",
    re.IGNORECASE | re.DOTALL,
)
_PATCH = re.compile(
    r"(?<!as )\b(?:amend(?:ed|s)|replaced|revised|supplemented|no changes?|unchanged)\b", re.I
)
_WHOLE = re.compile(r"\bitem\b.{0,80}\bin its entirety", re.IGNORECASE)
_OMITTED = re.compile(r".{0,50}\b(?:omitted|not applicable|not required to provide)", re.IGNORECASE)
_POINTER_CHARACTERS = 10_000
_SHORTEST_BUSINESS = 25


@dataclass(frozen=True)
class Item:
    item: str
    text: str | None
    status: str
    title: str | None = None
    note: str | None = None


def no_business(reason: str) -> list[Item]:
    """Every filing has a row for Item 1, if only to say why it has no text."""
    return [Item("1", None, reason)]


def cut_items(lines: list[Line], is_amendment: bool, year: int | None) -> list[Item]:
    outline = find_headings(lines)
    headings, entries = outline.headings, outline.entries
    contested = _contested(lines, outline)
    found = {item for heading in headings for item in heading.items}
    listed = {item for entry in entries for item in entry.items}
    named = {match[1].upper() for line in lines if (match := _LETTERED.match(line.text))}
    expected = listed | named | ({"1A"} if found & {"1B", "1C"} else set())
    if not listed:
        expected |= {item for item, since in ON_THE_FORM_BY.items() if (year or 0) >= since}
    expected = (expected if is_amendment else expected | set(ALWAYS_THERE)) - found
    certain = expected & {*ALWAYS_THERE, *listed & {"1A"}}
    items: dict[str, Item] = {}
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        end = following.line if following else _last_line(lines, heading)
        body = lines[heading.body : end]
        text = _text_of(body, heading.run_in)
        # An item that some editions lack may well be absent, unless its title is in the text.
        skipped = _between(heading, following)
        missing = [i for i in skipped if i in certain or (i in expected and _has_title(body, i))]
        doubt = _doubt(heading, missing, end < len(lines), body)
        for item in heading.items:
            others = " and ".join(other for other in heading.items if other != item)
            status = doubt or contested.get(heading) or _content_status(item, text, is_amendment)
            note = f"combined with Item {others}" if others else None
            items[item] = Item(item, text, status, " ".join(heading.title.split()), note)
    if "1" not in items and "1" in listed:
        items = {item.item: item for item in _from_index(lines, entries)} | items
    if "1" not in items:
        reason = "the amendment has no Item 1" if is_amendment else "Item 1 has no heading"
        items["1"] = no_business(reason)[0]
    return sorted(items.values(), key=lambda item: ORDER[item.item])


def _last_line(lines: list[Line], heading: Heading) -> int:
    """The signatures' heading. A list of the report's parts, or an exhibit, may have one too."""
    places = [at for at in range(heading.body, len(lines)) if SIGNATURES.fullmatch(lines[at].text)]
    attested = [
        at for at in places if at + 1 < len(lines) and _ATTESTATION.search(lines[at + 1].text)
    ]
    return (attested or places or [len(lines)])[0]


def _text_of(lines: list[Line], opening: str = "") -> str:
    """A line for each paragraph or table row."""
    parts = [opening]
    for line in lines:
        if not is_running_header(line) and not _PART.fullmatch(line.text):
            parts += [" " if line.follows_on else "\n", line.text]
    return "".join(parts).strip()


def _between(heading: Heading, following: Heading | None) -> list[str]:
    last = ORDER[following.items[0]] if following else len(ORDER)
    return list(ORDER)[ORDER[heading.items[0]] + 1 : last]


def _doubt(heading: Heading, missing: list[str], ends: bool, body: list[Line]) -> str | None:
    if heading.misnamed:
        return "its heading has the title of another item"
    if missing:
        return f"its end is uncertain, as Item {missing[0]} has no heading"
    if "1" in heading.items and any(_LATER_PART.fullmatch(line.text) for line in body[:-2]):
        return "its end is uncertain, as it runs on into a later part"
    if not ends and ORDER[heading.items[0]] < ORDER["13"]:
        return "its end is uncertain, as the document stops before any signatures"
    return None


def _contested(lines: list[Line], outline: Outline) -> dict[Heading, str]:
    """The sections that would be others had another line been taken for a heading."""
    headings, doubts = outline.headings, {}
    found, starts = {item for h in headings for item in h.items}, [h.line for h in headings]
    for rival in outline.rivals:
        at, item = bisect(starts, rival.line) - 1, rival.items[0]
        if at < 0 or not is_title_of(item, rival.title):
            continue
        if item not in found:
            doubts[headings[at]] = f"it holds the heading of Item {item}, which is out of order"
        elif rival.items == headings[at].items and not lines[rival.line].at_top:
            for heading in headings[max(at - 1, 0) : at + 1]:
                doubts[heading] = f"its bounds are uncertain, as Item {item} has two headings"
    if headings and "1" in headings[0].items and lines[starts[0]].at_top:
        # It may be a running header, on the page after the one where the item began.
        listed = max((entry.body for entry in outline.entries if entry.line < starts[0]), default=0)
        earlier = {rival.line for rival in outline.rivals if "1" in rival.items}
        for at in range(max(listed, starts[0] - 80), starts[0] - 1):
            is_title = at in earlier or lines[at].text.lower() == "business"
            if is_title and len(lines[at + 1].text) > 40:
                doubts[headings[0]] = "its start is uncertain, as Item 1 has two headings"
    return doubts


def _has_title(lines: list[Line], item: str) -> bool:
    short = (line.text for line in lines if len(line.text) < 80)
    titles = [re.sub(r"(?i)^.*item\W*\d\w*", "", text) for text in short]
    mid_line = re.compile(rf"\. (?i:item {item})\b(.{{0,80}})")
    titles += [match[1] for line in lines for match in mid_line.finditer(line.text)]
    return any(is_title_of(item, title) for title in titles)


def _content_status(item: str, text: str, is_amendment: bool) -> str:
    if not text:
        return "it has no text"
    if len(text) < _POINTER_CHARACTERS and _POINTER.search(text) and _mostly_points(text):
        return "it only refers to text elsewhere"
    if is_amendment and _PATCH.search(text, 0, 300) and not _WHOLE.search(text, 0, 300):
        return "the amendment gives only a part of it"
    if item == "1" and (
        len(text) < _SHORTEST_BUSINESS or (len(text) < 500 and _OMITTED.match(text))
    ):
        return "it describes no business"
    return OK


def _mostly_points(text: str) -> bool:
    sentences = re.split(r"(?<=[a-z\d)]{2}\.)\s+|\n", text)
    return sum(len(s) for s in sentences if _POINTER.search(s)) > 0.5 * len(text)


def _from_index(lines: list[Line], entries: list[Heading]) -> list[Item]:
    """For a report in the filer's own order, whose index gives each item's pages."""
    spans = {}
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        # An item's parts may each have a row of their own.
        rows = lines[entry.body - 1 : following.line if following else entry.body][:15]
        found = (PAGES.search(row.text[-80:]) for row in rows if not _PART.match(row.text))
        spans[entry] = ", ".join(match[1] for match in found if match and entry.title)
    own = " ".join(pages for entry, pages in spans.items() if "1" in entry.items)
    if not re.search(r"[-–—]|to|through", own):
        # First pages alone, as in a table of contents, do not say where an item ends.
        return no_business("Item 1 has no heading, and the index no last page") if own else []
    return [
        _on_pages(lines, item, entry, pages)
        for entry, pages in spans.items()
        for item in entry.items
        if pages
    ]


def _on_pages(lines: list[Line], item: str, entry: Heading, pages: str) -> Item:
    ranges = re.findall(r"(\d+)(?:\s*(?:[-–—]|to|through)\s*(\d+))?", pages)
    wanted = {page for first, last in ranges for page in range(int(first), int(last or first) + 1)}
    places = [place for place, line in enumerate(lines) if line.page in wanted]
    # A number comes twice where an attached report starts again from page 1.
    starts = [lines[at].page for at in places if not at or lines[at - 1].page != lines[at].page]
    title, note = PAGES.sub("", entry.title).strip(" .,\t"), f"pages {pages}, by the index"
    if not wanted or sorted(starts) != sorted(wanted):  # type: ignore[type-var]
        return Item(item, None, "the pages that the index gives cannot be found", title, note)
    text = _text_of([lines[place] for place in places])
    return Item(item, text, _content_status(item, text, False), title, note)
