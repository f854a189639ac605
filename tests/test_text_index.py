"""Shunting, references and sorting, against entries worked out by PRECIS's rules."""

import unicodedata

import pyarrow as pa
import pytest

from lakemine.engine.worker import Worker
from lakemine.errors import DataError
from lakemine.text.entries import ENTRY, Shunter
from lakemine.text.numbering import keyed, number_share
from lakemine.text.precis import OPERATORS, RELATIONS, Role, checked
from lakemine.text.printing import printed
from lakemine.text.references import REFERENCES, links_of, references_of


def entries(*strings, language="en", operators=OPERATORS):
    shunter = Shunter(operators, language)
    tidy = shunter.tidy(pa.array(strings))
    return pa.concat_tables(pa.table(columns, ENTRY) for _, columns in shunter.entries(tidy))


def lines(table):
    return [" / ".join(list(row.values())[:3]) for row in table.to_pylist()]


@pytest.mark.parametrize(
    ("string", "expected"),
    {
        "(0) Korea (1) banks (2) marketing": [
            "Korea /  / Banks. Marketing",
            "Banks / Korea / Marketing",
            "Marketing / Banks. Korea / ",
        ],
        "(0) Korea $n (1) crops (2) damage $v by $w to (3) frost": [
            "Crops / Korea / Damage by frost",
            "Damage / Crops. Korea / By frost",
            "Frost / Korea / Damage to crops",
        ],
        "(1) 농작물 (2) 피해 $v 에 의한 $w 의 (3) 서리": [
            "농작물 /  / 서리에 의한 피해",
            "피해 / 농작물 / 서리에 의한",
            "서리 /  / 농작물의 피해",
        ],
        "(1) schools (s) role $v of $w in (3) parents": [
            "Schools /  / Role of parents",
            "Parents /  / Role in schools",
        ],
        "(1) banks $d savings (2) audit": [
            "Banks /  / Savings banks. Audit",
            "Savings banks /  / Audit",
            "Audit / Savings banks / ",
        ],
        "(1) cats $v and (g) dogs (p) teeth": [
            "Cats /  / Teeth",
            "Dogs /  / Teeth",
            "Teeth / Cats and dogs / ",
        ],
        "(1) law $v and (f) order": ["Law /  / Law and order", "Order /  / Law and order"],
        "(1)iPhone(2)  Repair (home) (6) manuals": [
            "iPhone /  / Repair (home) — Manuals",
            "Repair (home) / iPhone / Manuals",
            "Manuals /  / iPhone. Repair (home)",
        ],
        "(1) {0} costs in $ (P) U.S. dollars": [
            "{0} costs in $ /  / U.S. dollars",
            "U.S. dollars / {0} costs in $ / ",
        ],
    }.items(),
)
def test_entries(string, expected):
    assert lines(entries(string)) == expected


def test_a_users_operators_replace_precis():
    own = checked({"(Obj)": "Term", "by": "link"}, Role, "operator")
    assert lines(entries("(obj) tea (1) (by) sale", operators=own)) == ["Tea (1) /  / Sale"]
    with pytest.raises(DataError, match="must be one of"):
        checked({"1": "thing"}, Role, "operator")


@pytest.mark.parametrize("language", ["en", "ko"])
def test_dictionary_order(language):
    numbers, korean = ["9 lives", "10 Downing Street"], ["가구", "가나", "각도", "까치", "나무"]
    latin = [
        "C",
        "C++",
        "Eagle",
        "Éclair",
        "New York",
        "Newark",
        "Øre",
        "Web 2",
        "Web 2.0",
        "Web 10",
        "Zoo",
    ]
    expected = numbers + (korean + latin if language == "ko" else latin + korean)
    strings = [unicodedata.normalize("NFD", f"(1) {term}") for term in reversed(expected)]
    assert entries(*strings, language=language).sort_by("sort_key")["lead"].to_pylist() == expected


def test_references_lead_to_entries_and_print_as_text():
    relations = [
        ("lenders", "$m", "banks"),
        ("economy", "o", "finance"),
        ("finance", "o", "banks"),
        ("banks", "n", "money"),
        ("ships", "m", "boats"),
    ]
    links = links_of(pa.table(list(zip(*relations, strict=True)), ["a", "b", "c"]), RELATIONS)
    terms = {name.lower(): (name, 1, name == "Banks") for link in links for name in link[::2]}
    references = references_of(links, terms, "en")
    assert lines(references) == [
        "Economy / See also / Finance",
        "Finance / See also / Banks",
        "Lenders / See / Banks",
        "Money / See also / Banks",
    ]
    table = entries("(1) banks (2) <script>").sort_by("sort_key")
    page = printed(table.append_column("locators", [["12", "12"]]), 2, references, "en")
    assert "<script>" not in page
    assert page.index("&lt;script&gt;") < page.index("<b>Economy") < page.index("<b>Lenders")
    korean = entries("(1) 까치", language="ko").append_column("locators", [["1"]])
    assert "<h2>ㄱ</h2>" in printed(korean, 1, REFERENCES.empty_table(), "ko")
    with pytest.raises(DataError, match="relation code 'z'"):
        links_of(pa.table({"a": ["x"], "b": ["z"], "c": ["y"]}), RELATIONS)


def test_names_are_one_subject_by_their_letters_and_not_by_their_hash():
    names = pa.array(["(1) ΟΔΟΣ", "(1) οδος", "(1) zoos"])
    facts = {
        "count": [1] * 3,
        "number": [0] * 3,
        "locator": ["1", "2", "3"],
        "is_term": [False] * 3,
    }
    rows = pa.table({"name": names} | facts | keyed(names[:1].take([0, 0, 0])))
    worker, related = Worker(1), pa.array([], pa.string())
    _, tables = number_share(worker, worker.blocks([rows]), Shunter(OPERATORS, "en"), related)
    assert sorted(next(tables)["locators"].to_pylist()) == [["1", "2"], ["3"]]
