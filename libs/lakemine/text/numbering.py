"""Numbers for subjects and terms that last from one run to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lakemine.engine.blocks import Blocks
from lakemine.engine.collective import Group
from lakemine.engine.ids import Values, bytes_of, count_values, texts_of
from lakemine.engine.kernels import offsets_of
from lakemine.engine.worker import Share, Worker
from lakemine.language.ngrams import phrase_hashes
from lakemine.text.entries import ROWS_AT_ONCE, Shunter, caseless

_PART_BITS = 12
_PARTS = 1 << _PART_BITS
"""Fixed, so that a first run gives the same numbers on any cluster."""
_NEW = 0


@dataclass(frozen=True)
class Totals:
    new: int
    used: int
    uses: int


@dataclass(frozen=True)
class Numbered:
    subjects: Totals
    terms: Totals
    linked: pa.Table
    """The terms that a relation names."""


def keyed(names: Values) -> dict[str, np.ndarray]:
    """Names that differ only in case have one key, and so one part."""
    keys = phrase_hashes(*bytes_of(caseless(texts_of(names))))
    keys = (keys >> np.uint64(1)).astype(np.int64)
    return {"key": keys, "part": (keys >> 63 - _PART_BITS).astype(np.int32)}


def number_share(
    worker: Worker, share: Share, shunter: Shunter, related: pa.Array
) -> tuple[Numbered, Iterator[pa.Table]]:
    """A row for each subject and term, from rows for their uses and their earlier numbers.

    The share has name, count, number, locator, is_term, key and part, and is spread by part.
    """
    is_term, rounds = pc.field("is_term"), len(share)
    subjects: Blocks[pa.Table] = worker.blocks()
    for turn in range(rounds):  # Only a block's worth of rows is sorted at once.
        own = (rows.filter(rows["part"].to_numpy() % rounds == turn) for rows in share)
        subjects.append(_merged(pa.concat_tables(own).filter(~is_term)))
    used = (rows.filter(pc.field("count") > 0)["name"] for rows in subjects)
    parts = (
        names[at : at + ROWS_AT_ONCE] for names in used for at in range(0, len(names), ROWS_AT_ONCE)
    )
    leads = count_values(worker.mapped(shunter.count_leads, parts), worker.group)
    names = pa.chunked_array([*leads["value"].chunks, related], pa.string())
    counts = np.append(leads["count"].to_numpy(), np.zeros(len(related), np.int64))
    uses = pa.table({"name": names, "count": counts, "number": _NEW * counts} | keyed(names))
    earlier = worker.group.gather(pa.concat_tables(rows.filter(is_term) for rows in share))
    merged = _merged(pa.concat_tables([uses, *earlier], promote_options="default"))
    term_totals, (terms,) = _numbered(worker.blocks([merged]), Group())
    subject_totals, numbered = _numbered(subjects, worker.group)
    linked = terms.filter(np.isin(merged["key"].to_numpy(), keyed(related)["key"]))
    rows = chain(
        (_marked(table, False) for table in numbered),
        (_marked(table, True) for table in worker.own_rows(terms)),
    )
    return Numbered(subject_totals, term_totals, linked), rows


def _merged(rows: pa.Table) -> pa.Table:
    """A row for each name, under the first of its present spellings."""
    rows = rows.append_column("caseless", caseless(rows["name"])).combine_chunks()

    def ordered(*names: str) -> pa.Array:
        return pc.sort_indices(rows, [(name, "ascending") for name in ("key", "caseless", *names)])

    order = ordered("number", "name")
    names = rows["caseless"].take(order).combine_chunks()
    is_first = np.append(True, np.array(pc.not_equal(names[1:], names[:-1])))[: len(names)]
    starts, owners = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    places = rows["locator"].take(order if is_first.all() else ordered("locator")).combine_chunks()
    is_repeat = np.array(pc.equal(places[1:], places[:-1]).fill_null(False))
    kept = np.array(places.is_valid()) & (is_first | ~np.append(False, is_repeat)[: len(names)])
    offsets = offsets_of(np.bincount(owners[kept], minlength=len(starts))).astype(np.int32)
    firsts = rows.select(["name", "key", "part"]).take(order.take(starts))
    columns = {
        "number": np.maximum.reduceat(rows["number"].take(order).to_numpy(), starts),
        "name": firsts["name"],
        "count": np.add.reduceat(rows["count"].take(order).to_numpy(), starts),
        "locators": pa.ListArray.from_arrays(offsets, places.filter(kept)),
    }
    return pa.table(columns | {name: firsts[name] for name in ("key", "part")})


def _numbered(tables: Blocks[pa.Table], group: Group) -> tuple[Totals, Iterator[pa.Table]]:
    """New names are numbered part by part, after the highest number that was ever given."""
    new, sums, last = np.zeros(_PARTS, np.int64), np.zeros(2, np.int64), np.zeros(1, np.int64)
    for rows in tables:
        numbers, counts, parts = (rows[name].to_numpy() for name in ("number", "count", "part"))
        new += np.bincount(parts[numbers == _NEW], minlength=_PARTS)
        sums += np.count_nonzero(counts), counts.sum()
        last = np.maximum(last, numbers.max(initial=0))
    new, sums = group.sum(new), group.sum(sums)
    firsts = offsets_of(new) + group.max(last) + 1

    def filled(rows: pa.Table) -> pa.Table:
        numbers = rows["number"].to_numpy().copy()
        parts = rows["part"].to_numpy()[numbers == _NEW]
        numbers[numbers == _NEW] = firsts[parts] + np.arange(len(parts)) - parts.searchsorted(parts)
        return rows.drop_columns(["key", "part"]).set_column(0, "number", [numbers])

    return Totals(int(new.sum()), *sums.tolist()), map(filled, tables)


def _marked(rows: pa.Table, is_term: bool) -> pa.Table:
    return rows.append_column("is_term", pa.repeat(is_term, len(rows)))
