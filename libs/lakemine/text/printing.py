"""The subject index as a page to print."""

import unicodedata
from itertools import groupby
from typing import Any

import pyarrow as pa
from jinja2 import Environment, PackageLoader

from lakemine.language.korean import KOREAN
from lakemine.text.entries import sort_key
from lakemine.text.references import SEE, SEE_ALSO

_KOREAN_WORDS = {"title": "주제 색인", SEE: "보라", SEE_ALSO: "도 보라"}
# A doubled consonant has no heading of its own.
_CONSONANTS = "ㄱㄱㄴㄷㄷㄹㅁㅂㅂㅅㅅㅇㅈㅈㅊㅋㅌㅍㅎ"


def printed(entries: pa.Table, total: int, references: pa.Table, language: str) -> str:
    """`entries` are the first of `total`, in order."""
    lines = entries.to_pylist()
    last = lines[-1]["sort_key"] if len(lines) < total else None
    for row in references.to_pylist():
        if last is None or row["sort_key"] < last:
            lines.append(row | {"lead": row["term"], "qualifier": ""})
    lines.sort(key=lambda line: line["sort_key"])
    sections = [
        (initial, [list(same) for _, same in groupby(section, _heading)])
        for initial, section in groupby(lines, lambda line: _initial(line["lead"]))
    ]
    environment = Environment(loader=PackageLoader("lakemine.text", "."), autoescape=True)
    return environment.get_template("index.html").render(
        language=language,
        words=_KOREAN_WORDS if language == KOREAN else None,
        sections=sections,
        shown=entries.num_rows,
        total=total,
    )


def _heading(line: dict[str, Any]) -> tuple[str, str]:
    return line["lead"].lower(), line["qualifier"].lower()


def _initial(lead: str) -> str:
    letter = sort_key(lead, "en")[:1]
    if "HANGUL CHOSEONG" in unicodedata.name(letter or " ", ""):
        return _CONSONANTS[min(ord(letter) - ord("\N{HANGUL CHOSEONG KIYEOK}"), 18)]
    return letter.upper() if letter.isalpha() else "#"
