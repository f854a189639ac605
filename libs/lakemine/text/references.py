"""See and See also references between a subject index's terms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import pyarrow as pa

from lakemine.errors import DataError
from lakemine.text.entries import capitalised, caseless, sort_key, tidy_terms
from lakemine.text.precis import code_of

SEE, SEE_ALSO = "See", "See also"
Link = tuple[str, str, str]
"""A term, See or See also, and the term that it sends the reader to."""
REFERENCES = pa.schema(
    dict.fromkeys(["term", "reference", "target"], pa.string())
    | {"term_number": pa.int64(), "target_number": pa.int64(), "sort_key": pa.string()}
)


def links_of(relations: pa.Table, codes: Mapping[str, str]) -> list[Link]:
    """From the columns term, code and target."""
    if relations.num_columns < 3:
        raise DataError("The relations need three columns: a term, a code and a target.")
    links = []
    for term, code, target in zip(
        *(tidy_terms(c).to_pylist() for c in relations.columns[:3]), strict=True
    ):
        if (kind := codes.get(code_of(code))) is None:
            known = ", ".join(codes)
            raise DataError(
                f"'{term}' has the relation code '{code}', which is not one of: {known}."
            )
        if not term or not target or caseless(term) == caseless(target):
            raise DataError(
                f"A relation needs two different terms, but has '{term}' and '{target}'."
            )
        term, target = capitalised(term), capitalised(target)
        links.append((term, SEE if kind == "see" else SEE_ALSO, target))
        if kind == "see also both ways":
            links.append((target, SEE_ALSO, term))
    return links


def references_of(
    links: Iterable[Link], terms: Mapping[str, tuple[str, int, bool]], language: str
) -> pa.Table:
    """Those that lead to an entry, at once or through others.

    `terms` gives, by caseless term, its spelling, its number and whether it leads an entry.
    """
    sources: dict[str, dict[str, str]] = defaultdict(dict)
    for term, kind, target in links:
        sources[caseless(target).as_py()].setdefault(caseless(term).as_py(), kind)
    reached = [term for term, (*_, leads) in terms.items() if leads]
    depths, rows = dict.fromkeys(reached, 0), []
    for target in reached:  # Breadth first: the list grows as it is read.
        for term, kind in sources[target].items():
            if term not in depths:
                depths[term] = depths[target] + 1
                reached.append(term)
            # From a term to one that only sends the reader back is a wasted journey.
            if depths[term] >= depths[target] or target not in sources[term]:
                (name, number, leads), (other, other_number, _) = terms[term], terms[target]
                key = f"{sort_key(name, language)}\x01{sort_key(other, language)}"
                rows.append((name, SEE_ALSO if leads else kind, other, number, other_number, key))
    named = [dict(zip(REFERENCES.names, row, strict=True)) for row in rows]
    return pa.Table.from_pylist(named, REFERENCES).sort_by("sort_key")
