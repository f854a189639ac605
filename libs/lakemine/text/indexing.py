"""A subject index from strings of terms with role operators, after PRECIS and KOSIS."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import arrow_schema, column, to_arrow
from lakemine.errors import DataError
from lakemine.language.detection import choose_language
from lakemine.tables.columns import as_ids, find_column
from lakemine.tables.screening import Rules, not_blank, screen
from lakemine.text.entries import ENTRY, Shunter, caseless, operator_pattern
from lakemine.text.numbering import keyed, number_share
from lakemine.text.precis import OPERATORS, RELATIONS, Relation, Role, checked
from lakemine.text.printing import printed
from lakemine.text.references import links_of, references_of

MOST_PRINTED = 50_000
_LOCATORS_SHOWN = 12
_SUBJECTS = "subject_number", "string", "texts", "locators"
_TERMS = "reference_number", "term", "entries"
_NUMBERED = "number", "name", "count", "locators", "is_term"
_TIDIED = pa.schema({"name": pa.string(), "key": pa.int64(), "part": pa.int32()})


@dataclass(frozen=True)
class SubjectIndex:
    entries: DataFrame
    """lead, qualifier, display, sort_key, subject_number and locators."""
    subjects: DataFrame
    """subject_number, string, texts and locators. Those no longer used have 0 texts."""
    terms: DataFrame
    """reference_number, term and entries."""
    references: pa.Table
    language: str
    metrics: dict[str, float]

    def first_entries(self, most: int = MOST_PRINTED) -> pa.Table:
        return to_arrow(self.entries.orderBy("sort_key", "subject_number").limit(most))

    def page(self, first: pa.Table | None = None) -> str:
        """The index as HTML to print, as far as the `first` entries go."""
        entries = self.first_entries() if first is None else first
        return printed(entries, int(self.metrics["entries"]), self.references, self.language)


def string_rules(name: str, operators: Mapping[str, str] | None = None) -> Rules:
    """Reasons why a subject string cannot be indexed."""
    roles = checked(OPERATORS if operators is None else operators, Role, "operator")
    operator, code = operator_pattern(roles), r"\$[vwdn](?:\s|$)"
    leading = operator_pattern(key for key, role in roles.items() if role != "link")

    def has(pattern: str) -> Column:
        return column(name).cast("string").rlike(f"(?isU){pattern}")

    return not_blank(name) | {
        "an operator is unknown": has(rf"(?!{operator})\(([a-z]|\d\d?)\)"),
        "the string does not start with an operator": ~has(rf"^\s*{operator}"),
        "an operator or a code has no words": has(rf"({operator}|\$[vwd])\s*({operator}|{code}|$)"),
        "words follow $n": has(rf"\$n\s++(?!{operator}|{code}|$)"),
        "no term can lead": ~has(rf"{leading}(?:(?!{operator}|\$n(?:\s|$)).)*+(?:{operator}|$)"),
    }


def build_index(
    documents: DataFrame,
    string: str | int = 1,
    *,
    locator: str | int | None = None,
    relations: DataFrame | None = None,
    operators: Mapping[str, str] | None = None,
    relation_codes: Mapping[str, str] | None = None,
    language: str | None = None,
    earlier_subjects: DataFrame | None = None,
    earlier_terms: DataFrame | None = None,
    screened: bool = False,
    compute: Compute | None = None,
) -> SubjectIndex:
    """`string` holds such as "(0) Korea (1) banks (2) marketing", and `locator` where to find it.

    `relations` has a term, a code and a target in each row. Numbers in an earlier index's
    `subjects` and `terms` are kept, and never given to anything else. `screened` says that
    the strings are known to break none of `string_rules`.
    """
    compute = compute or Compute()
    string = find_column(documents.columns, string)
    roles = checked(OPERATORS if operators is None else operators, Role, "operator")
    codes = checked(
        RELATIONS if relation_codes is None else relation_codes, Relation, "relation code"
    )
    if not screened and (reasons := screen(documents, string_rules(string, roles)).reasons):
        raise DataError(f"Some strings cannot be indexed, as {' or '.join(reasons)}.")
    links = [] if relations is None else links_of(to_arrow(relations), codes)
    shunter = Shunter(roles, choose_language(documents, string, language))

    where = F.lit(None).cast("string")
    if locator is not None:
        where = as_ids(documents, find_column(documents.columns, locator))[0]
    uses = _rows(documents, column(string).cast("string"), F.lit(1), F.lit(0), where, False)
    for is_term, earlier in enumerate([earlier_subjects, earlier_terms]):
        if earlier is not None:
            number, name = map(F.col, _TERMS[:2] if is_term else _SUBJECTS[:2])
            uses = uses.union(_rows(earlier, name, F.lit(0), number, F.lit(None), bool(is_term)))
    kinds = pa.int64(), pa.string(), pa.int64(), pa.list_(arrow_schema(uses).field("locator").type)
    schema = pa.schema(zip(_NUMBERED, [*kinds, pa.bool_()], strict=True))
    related = pa.array(sorted({name for link in links for name in link[::2]}), pa.string())
    work = partial(number_share, shunter=shunter, related=related)
    found, rows = compute.spread(uses, work, ["part"], schema, (partial(_tidied, shunter), _TIDIED))
    subjects = rows.where("NOT is_term").drop("is_term").toDF(*_SUBJECTS)
    terms = rows.where("is_term").drop("locators", "is_term").toDF(*_TERMS)
    known = {
        caseless(row["name"]).as_py(): (row["name"], row["number"], row["count"] > 0)
        for row in found.linked.to_pylist()
    }
    references = references_of(links, known, shunter.language)
    distinct_links = len({(caseless(term), caseless(target)) for term, _, target in links})
    metrics: dict[str, float] = {
        "subjects": found.subjects.used,
        "new_subjects": found.subjects.new,
        "entries": found.terms.uses,
        "leads": found.terms.used,
        "new_terms": found.terms.new,
        "references": references.num_rows,
        "blind_references": distinct_links - references.num_rows,
    }
    # Shunting twice costs less than keeping the entries.
    used = subjects.where("texts > 0")
    entries = _entries(
        used if locator else used.withColumn("locators", F.array("subject_number")), shunter
    )
    return SubjectIndex(entries, subjects, terms, references, shunter.language, metrics)


def _rows(
    frame: DataFrame, name: Column, count: Column, number: Column, locator: Column, is_term: bool
) -> DataFrame:
    columns = name, count.cast("long"), number.cast("long"), locator, F.lit(is_term)
    return frame.select(*columns).toDF("written", "count", "number", "locator", "is_term")


def _tidied(shunter: Shunter, rows: pa.Table) -> pa.Table:
    names = pc.if_else(rows["is_term"], rows["written"], shunter.tidy(rows["written"]))
    return pa.table({"name": names} | keyed(names))


def _entries(subjects: DataFrame, shunter: Shunter) -> DataFrame:
    first = F.concat_ws(", ", F.slice("locators", 1, _LOCATORS_SHOWN).cast("array<string>"))
    more = F.when(F.size("locators") > _LOCATORS_SHOWN, ", …").otherwise("")
    rows = subjects.select("string", "subject_number", F.concat(first, more).alias("locators"))
    schema = [*(f"{name} string" for name in ENTRY), "subject_number long", "locators string"]
    return rows.mapInArrow(shunter, ", ".join(schema))
