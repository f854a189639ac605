"""A string's index entries: each term leads in turn, with its context before and after.

The entries depend only on the string's operators and codes, so they are worked out for that
shape, with {0}, {1} and so on in place of the words. {^0} starts with a capital.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lakemine.errors import DataError

Entry = tuple[str, str, str]
"""Lead, qualifier and display."""
BETWEEN, BEFORE_OUTER = ". ", " — "
POSTPOSITION = "*"
"""Follows $v or $w in a shape where the connective is Korean."""


@dataclass(frozen=True)
class _Connective:
    words: str
    is_postposition: bool

    def join(self, head: str, other: str) -> str:
        """Korean has the head last: damage by frost is 서리에 의한 피해."""
        parts = [other + self.words, head] if self.is_postposition else [head, self.words, other]
        return " ".join(filter(None, parts))


@dataclass
class _Term:
    role: str
    names: list[str]
    """The focus, then the focus with each more of its differences."""
    leads: bool
    connectives: dict[str, _Connective] = field(default_factory=dict)


_Block = list[_Term]
"""A term and those that are coordinate with it."""


def entries_of(shape: Sequence[str], operators: Mapping[str, str]) -> list[Entry]:
    blocks = _blocks(shape, operators)
    is_outer: list[bool] = []
    for block in blocks:
        inherits = block[0].role == "dependent" and is_outer
        is_outer.append(is_outer[-1] if inherits else block[0].role == "outer")
    core, outer = (
        [b for b, o in zip(blocks, is_outer, strict=True) if o == side] for side in (False, True)
    )
    entries = []
    for place in range(len(core)):
        for lead, whole in _leads(core[place]):
            qualifier, display = _context(core[:place], core[place], whole, core[place + 1 :])
            entries.append(_entry(lead, qualifier, display, _read(outer, "v")))
    for place in range(len(outer)):  # A viewpoint or a form is about the whole of the subject.
        for lead, whole in _leads(outer[place]):
            others = outer[:place] + [whole] * bool(whole) + outer[place + 1 :]
            entries.append(_entry(lead, [], _read(core, "v"), _read(others, "v")))
    return entries


def _blocks(shape: Sequence[str], operators: Mapping[str, str]) -> list[_Block]:
    blocks: list[_Block] = []
    for slot, mark in enumerate(shape):
        words = f"{{{slot}}}"
        if mark[0] == "(":
            term = _Term(operators[mark[1:-1]], [words], operators[mark[1:-1]] != "link")
            if term.role not in ("coordinate", "bound") or not blocks:
                blocks.append([])
            blocks[-1].append(term)
        elif not blocks:
            raise DataError("A subject string must start with an operator, such as (1).")
        elif mark == "$d":
            term.names.append(f"{words} {term.names[-1]}")
        elif mark == "$n":
            term.leads = False
        else:
            term.connectives[mark[1]] = _Connective(words, mark.endswith(POSTPOSITION))
    return blocks


def _leads(block: _Block) -> Iterator[tuple[str, _Block]]:
    """Each lead, and what the display must repeat because the lead is only a part of it."""
    is_bound = any(term.role == "bound" for term in block[1:])
    for term in block:
        alone = [replace(term, connectives=block[-1].connectives)]
        for name in term.names * term.leads:
            yield name, block if is_bound else alone if name != term.names[-1] else []


def _context(
    before: list[_Block], own: _Block, whole: _Block, after: list[_Block]
) -> tuple[list[str], list[str]]:
    display = _read([whole, *after] if whole else after, "v")
    if not whole and display and (connective := own[-1].connectives.get("v")):
        display[0] = connective.join("", display[0])
    action = max((n for n, b in enumerate(before) if b[0].role != "dependent"), default=None)
    if (
        own[0].role == "performer"
        and action is not None
        and before[action][0].role in ("action", "link")
    ):
        # The predicate transformation: what the performer does is displayed, with its object.
        start = action
        while start and _connective(before[start], "w"):
            start -= 1
        done = _read(before[start : action + 1][::-1], "w") + _read(before[action + 1 :], "v")
        at = int(bool(whole))
        before, display = before[:start], display[:at] + done + display[at:]
    return _read(before[::-1], "w"), display


def _connective(block: _Block, direction: str) -> _Connective | None:
    """$v leads on from a block's last term, and $w back from whichever has it."""
    terms = block[-1:] if direction == "v" else block
    return next((t.connectives[direction] for t in terms if direction in t.connectives), None)


def _read(blocks: list[_Block], direction: str) -> list[str]:
    """As phrases: a connective joins a block to the one that is read next."""
    phrases: list[str] = []
    for block in reversed(blocks):
        text = block[-1].names[-1]
        for term in reversed(block[:-1]):
            link = term.connectives.get("v")
            joint = ", " if link is None else f"{' ' * (not link.is_postposition)}{link.words} "
            text = term.names[-1] + joint + text
        if phrases and (connective := _connective(block, direction)):
            text = connective.join(text, phrases.pop(0))
        phrases.insert(0, text)
    return phrases


def _entry(lead: str, qualifier: list[str], display: list[str], outer: list[str]) -> Entry:
    def joined(phrases: list[str], between: str = BETWEEN) -> str:
        return between.join("{^" + phrase[1:] for phrase in phrases)

    shown = filter(None, [joined(display), joined(outer, BEFORE_OUTER)])
    return joined([lead]), joined(qualifier), BEFORE_OUTER.join(shown)
