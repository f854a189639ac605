"""Cutting one document into items, with no Spark."""

import gzip
import re
from datetime import date

import pytest

from filings_samples import BUSINESS, LATER_ITEMS, as_html, report, submission
from lakemine.filings import documents
from lakemine.filings.documents import parse_document

PAGE_BREAK = '<hr style="page-break-after:always">'
CONTENTS = [
    ("1", "Business"),
    ("1A", "Risk Factors"),
    ("2", "Properties"),
    ("3", "Legal Proceedings"),
]


def items_of(text, path="a.txt"):
    return {item.item: item for item in parse_document(path, text.encode())[1]}


def business_of(text):
    item = items_of(text)["1"]
    return item.status, item.text


def table(rows):
    cells = ("".join(f"<td><p>{cell}</p></td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def contents(pages):
    return table(
        (f"Item {n}.", title, page) for (n, title), page in zip(CONTENTS, pages, strict=True)
    )


def paged(*pages):
    return as_html("\n\n".join(f"{page}\n\n{n}\n\n{PAGE_BREAK}" for n, page in enumerate(pages, 1)))


@pytest.fixture(params=[str, as_html], ids=["plain", "html"])
def written(request):
    return request.param


@pytest.mark.parametrize(
    "heading",
    [
        "ITEM NO. 1 — BUSINESS",
        "Item 1:Business",
        "ITEM I. DESCRIPTION OF BUSINESS",
        "Item 1.\n\nBusiness",
        "PART I - ITEM 1 - OUR BUSINESS",
        "I T E M  1.  B U S I N E S S",
        "Item 1. The Company",
        "ITEM 1BUSINESS",
        "Item 1 Business",
        "1. Business",
    ],
)
def test_headings(written, heading):
    assert business_of(written(report(heading=heading))) == ("ok", BUSINESS)


@pytest.mark.parametrize(
    "start", ["ITEM 1-A.", "ITEM 1. A.", "ITEM 1 A", "Table of Contents Item 1A."]
)
def test_lettered_headings(start):
    assert business_of(report().replace("Item 1A.", start)) == ("ok", BUSINESS)


@pytest.mark.parametrize("stop", [".", ""])
def test_text_on_the_headings_own_line_is_kept(written, stop):
    text = written(report("More.", f"Item 1. Business{stop} {BUSINESS}"))
    assert business_of(text) == ("ok", f"{BUSINESS}\nMore.")


@pytest.mark.parametrize(
    "reference",
    [
        "See Item 1A.",
        "Item 1A. Risk Factors lists the dangers.",
        "Item 1A, Risk Factors, sets out the dangers.",
        "There is more in the following section:\n\nItem 1A. Risk Factors",
        "Item 1(c). Narrative Description of Business",
        "Item 1A. Risk Factors describes what could go wrong.",
        'Item 1A, "Risk Factors," has more.',
        "Item 2 of this report lists our plants.",
        "Our plants are listed in\nItem 2. Properties",
        "For the dangers, see\n\nItem 1A. Risk Factors",
        "Item 7. Management's Discussion and Analysis",
        "Item 1. Business (continued)",
    ],
)
def test_a_reference_does_not_end_an_item(written, reference):
    status, text = business_of(written(report(f"{BUSINESS}\n\n{reference}\n\nWe sell hoses.")))
    assert (status, text[: len(BUSINESS)], text[-14:]) == ("ok", BUSINESS, "We sell hoses.")


@pytest.mark.parametrize(
    "heading",
    [
        "Items 1 and 2. Business and Properties",
        "ITEMS 1. & 2. BUSINESS AND PROPERTIES",
        "Item 1. Business and Item 2. Properties",
        "Item 1. Business\n\nItem 2. Properties",
    ],
)
def test_combined_items_are_both_filled_and_flagged(written, heading):
    later = LATER_ITEMS.replace("Item 2. Properties", "")
    items = items_of(written(report(heading=heading, later=later)))
    assert [(items[n].status, items[n].text, items[n].note) for n in "12"] == [
        ("ok", BUSINESS, "combined with Item 2"),
        ("ok", BUSINESS, "combined with Item 1"),
    ]
    assert items["1A"].status == "ok"


def test_the_contents_open_no_item():
    front = contents([3, 9, 12, 13]) + table([("Item 7.", "Management's Discussion", 1)])
    assert business_of(as_html(report(front=front))) == ("ok", BUSINESS)
    status, text = business_of(as_html(report(heading="Who we are", front=front)))
    assert (status == "ok", text) == (False, None)


def test_contents_with_one_range_are_no_index():
    pages = contents([2, 3, "3-4", 4]), f"Who we are\n\n{BUSINESS}", "More of it.", LATER_ITEMS
    assert business_of(paged(*pages)) == ("Item 1 has no heading, and the index no last page", None)


def test_a_long_title_may_wrap_and_a_short_one_run_into_its_text():
    later = LATER_ITEMS.replace("Common Equity", "Common Equity,\nRelated Stockholder Matters")
    items = items_of(report("", f"Item 1. Business {BUSINESS * 3}", later))
    assert (items["1"].text, items["3"].status) == (BUSINESS * 3, "ok")


def test_a_title_with_no_number_counts_on_the_page_that_the_contents_give():
    pages = contents([3, 4, 4, 4]), "Business\n\nA letter.", f"Business\n\n{BUSINESS}", LATER_ITEMS
    assert business_of(paged(*pages)) == ("ok", BUSINESS)


def test_a_cross_reference_index_gives_its_pages():
    pages = [f"This is the text of sheet {name}." for name in "ABCDEFGH"]
    items = items_of(paged(*pages, contents(["4–6", "Pages 2, 7-8", "3", "Not applicable"])))
    assert (items["1"].status, items["1"].text) == ("ok", "\n".join(pages[3:6]))
    assert items["1"].note == "pages 4–6, by the index"
    assert items["1A"].text == "\n".join([pages[1], *pages[6:]])
    unnumbered = as_html("\n\n".join([*pages, contents(["4–6", "7-8", "3", "2"])]))
    assert business_of(unnumbered) == ("the pages that the index gives cannot be found", None)


def test_containers_are_crossed_and_spans_do_not_cut_words():
    heading = "<div><span>Item&nbsp;1.</span> <span>Bus</span><span>iness</span></div>"
    body = (
        "<div>We make pu<b>mps</b>.</div><div><div>We sell\nvalves.</div></div><div>R&amp;D.</div>"
    )
    hidden = '<div style="DISPLAY: none"><p>Item 1A. Risk Factors</p></div><script>x</script>'
    hidden += '<title/><div style="display:none"/>'
    expected = "We make pumps.\nWe sell valves.\nR&D."
    assert business_of(as_html(report(hidden + body, heading))) == ("ok", expected)


def test_page_furniture_is_dropped():
    texts = [f"Table of Contents\n\nItem 1. Business\n\nWe make {kind} pumps." for kind in "abc"]
    assert business_of(paged(*texts, LATER_ITEMS))[1].splitlines() == [
        f"We make {kind} pumps." for kind in "abc"
    ]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (report(later=LATER_ITEMS[LATER_ITEMS.index("We own") :]), "Item 2 has no heading"),
        (
            report(later="\nRisk Factors\n\nMany.\n\nItem 1B. Unresolved Comments\n\nNone."),
            "Item 1A has no heading",
        ),
        (report(later=""), "its end is uncertain"),
        (report(heading="Item 1. Financial Statements"), "title of another item"),
        (report("Pages 4 to 9 are incorporated herein by reference."), "only refers"),
        (report("Not applicable."), "describes no business"),
        (report(front="FORM 10-Q"), "it is a 10-Q"),
        (submission(1, "20200101", "Item 1 is amended by adding: hoses.", "10-K/A"), "only a part"),
        ("FORM 10-K/A\n\nItem 11. Executive Compensation\n\nMuch.", "amendment has no Item 1"),
        (report(front="FORM 10-K\n\nAmendment No. 1", heading=""), "amendment has no Item 1"),
        (report(f"{BUSINESS}\n\nItem 1A. Risk Factors\n\nWe sell hoses."), "1A has two headings"),
        (report(f"{BUSINESS}\n\nItem 8. Financial Statements\n\nProfit."), "out of order"),
        (paged(f"Item 1. About Us\n\n{BUSINESS}", report()), "its start is uncertain"),
        (report("The information is contained in the 1998 Annual Report."), "only refers"),
        (report("Omitted pursuant to General Instruction J."), "describes no business"),
        (submission(1, "20200101", "The third paragraph is hereby replaced.", "10-K/A"), "a part"),
        (report(f"{BUSINESS}\n\nOur site is acme.in"), "Item 1A has no heading"),
        ("Dear diary.", "Item 1 has no heading"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_doubtful_section_is_never_ok(text, status):
    assert status in business_of(text)[0]


@pytest.mark.parametrize(
    ("path", "content", "status"),
    [
        ("a.txt.gz", gzip.compress(report().encode())[:-30], "damaged or cut short"),
        ("a.txt.gz", gzip.compress(b" " * 200_000), "the report is over"),
        ("a.txt", None, "the file is over"),
        ("a.pdf", b"%PDF-1.7", "a PDF"),
        ("a.txt", report("Café chains are our business.").encode("cp1252"), "not utf-8 text"),
        ("a.htm", b"<div>" * 21_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_reason(monkeypatch, path, content, status):
    monkeypatch.setattr(documents, "MOST_REPORT_BYTES", 150_000)
    (item,) = parse_document(path, content)[1]
    assert status in item.status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_submission_gives_its_facts_and_not_its_exhibits(encoding):
    content = submission(42, "19970328", form="10-K405").replace("\n", "\r\n").encode(encoding)
    facts, items = parse_document("a.txt", content, encoding.removesuffix("-sig"))
    assert facts == {"cik": "42", "name": "FIRM 42 INC", "sic": "0100", "form": "10-K405"} | {
        "filed": date(1997, 3, 28),
        "year": 1997,
    }
    assert (items[0].text, items[-1].text) == (BUSINESS, "Sales rose.")


@pytest.mark.parametrize(
    ("path", "ending", "cik", "year"),
    [
        ("/x/edgar/data/320193/000032019398000105/a.htm", "", "320193", 1998),
        ("/x/0000320193/10-K/0000950170-21-000001/a.htm", "", "320193", 2021),
        ("/x/a.htm", "SIGNATURES\n\nDated this 5th day of January, 2021", None, 2021),
        ("/x/a.htm", "SIGNATURES\n\nNotes due June 30, 2025. Signed 1/5/2021", None, 2021),
        ("/x/a.htm", "", None, 2020),
    ],
)
def test_a_main_document_takes_its_cik_and_year_from_what_there_is(path, ending, cik, year):
    cover = "For the fiscal year ended June 30, 2020\n\nPump Co\n\n(Exact name of registrant)"
    facts, _ = parse_document(path, as_html(f"{report(front=cover)}\n{ending}").encode())
    assert (facts.get("cik"), facts["year"], facts["name"]) == (cik, year, "Pump Co")


def test_a_joint_filing_is_of_the_filer_in_its_path():
    second = "FILER:\nCOMPANY CONFORMED NAME: SUB CO\nCENTRAL INDEX KEY: 0000000222\n</SEC-HEADER>"
    content = submission(111, "20200101").replace("</SEC-HEADER>", second).encode()
    facts = [parse_document(path, content)[0] for path in ("edgar/data/222/a.txt", "a.txt")]
    assert [(f["cik"], f["name"]) for f in facts] == [("222", "SUB CO"), ("111", "FIRM 111 INC")]


@pytest.mark.parametrize("heading", ["RISK FACTORS\n\n", "We thrive. ITEM 1A. RISK FACTORS "])
@pytest.mark.parametrize(("filed", "is_an_item"), [("20210301", True), ("19980301", False)])
def test_risk_factors_with_no_heading_of_their_own(heading, filed, is_an_item):
    text = re.sub(r"Item 1A. Risk Factors\s*", heading, submission(1, filed))
    assert (business_of(text)[0] != "ok") == is_an_item


def test_an_amendments_business_that_runs_into_a_later_part():
    text = f"Amendment No. 1\n\nItem 1. Business\n\n{BUSINESS}\n\nPART III\n\nAnn.\n\nBob."
    assert "later part" in business_of(text + "\n\nSIGNATURES")[0]


@pytest.mark.parametrize("opening", ["Pursuant to the requirements of", "In accordance with"])
def test_the_last_item_runs_past_a_subheading_to_the_signatures(written, opening):
    exhibits = "These are filed.\n\nSignatures\n\nPowers of attorney are in Exhibit 24."
    signed = f"SIGNATURES\n\n{opening} Section 13 of the Act, it is signed."
    text = f"{report()}\n\nItem 15. Exhibits\n\n{exhibits}\n\n{signed}"
    assert items_of(written(text))["15"].text == exhibits.replace("\n\n", "\n")


def test_a_period_in_the_year_9999_is_no_period():
    cover = "For the fiscal year ended December 31, 9999"
    assert parse_document("a.txt", report(front=cover).encode())[0]["year"] is None
