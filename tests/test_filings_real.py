"""Whole filings from 1993 to 2025.

filings_labels.csv is model-labelled: the parser proposed each Item 1, and a model read the lines
on both sides of its start and end. The other answers come from other people's parsers.
"""

import re
from collections import Counter
from functools import cache

import pandas as pd
import pytest

from helpers import ROOT, real_data
from lakemine.filings.documents import parse_document

pytestmark = pytest.mark.real
LABELS = pd.read_csv(ROOT / "tests" / "filings_labels.csv", keep_default_na=False)
# That source leaves the officers out of Item 1, even where the filer puts them in.
OTHER_CONVENTION = "EXECUTIVE OFFICERS OF THE REGISTRANT"


@cache
def parsed(name):
    facts, items = parse_document(name, (real_data("filings/raw") / name).read_bytes())
    return facts, {item.item: item for item in items}


def reference(name):
    return pd.read_json(real_data("filings/raw") / name, lines=True, dtype=False).itertuples()


@pytest.mark.parametrize("label", list(LABELS.itertuples()), ids=lambda label: label.file)
def test_item_1_starts_and_ends_where_it_should(label):
    item = parsed(label.file)[1]["1"]
    words = (item.text or "").split()
    assert item.status == ("ok" if label.words else "the amendment has no Item 1")
    assert (" ".join(words[:6]), " ".join(words[-6:])) == (label.first_words, label.last_words)
    assert len(words) == pytest.approx(label.words, rel=0.02)


def test_items_have_the_words_that_another_extractor_found():
    for row in reference("expected_items.jsonl.gz"):
        texts = parsed(row.file)[1][row.item].text, row.text
        ours, theirs = (Counter(re.findall("[a-z]{2,}", text.lower())) for text in texts)
        shared = (ours & theirs).total()
        assert shared > 0.98 * theirs.total(), (row.file, row.item)
        assert shared > 0.9 * ours.total(), (row.file, row.item)  # That extractor drops tables.


def test_items_pass_another_extractors_checks():
    failed = []
    for row in reference("expected_anchors.jsonl"):
        text, value = " ".join(parsed(row.file)[1][row.item].text.split()), row.value
        if row.check.endswith("chars"):
            passed = len(text) >= value if row.check == "min_chars" else len(text) <= value
        else:
            passed = (" ".join(value.split()) in text) == (row.check == "text_contains")
        failed += [] if passed or value == OTHER_CONVENTION else [row]
    assert not failed


def test_facts_agree_with_the_folders_index():
    for row in pd.read_csv(real_data("filings/raw") / "index.csv").itertuples():
        facts = parsed(row.file)[0]
        assert facts["form"] == row.form
        initials = "".join(word[0] for word in facts["name"].split())
        assert row.filer[:3].upper() in f"{facts['name']} {initials}".upper()
        assert 0 <= facts["year"] - row.year <= 2
        assert ("cik" in facts) == bool(re.search("full submission|XBRL", row.format))
