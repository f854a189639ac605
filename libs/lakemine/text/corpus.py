"""A worker's texts, read once into words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.language.columns import TextColumns
from lakemine.language.finder import Finder
from lakemine.language.korean import KOREAN
from lakemine.language.languages import reserve_analyser
from lakemine.language.stems import Reader, Words
from lakemine.language.terms import TermLimits, Terms, fit_terms
from lakemine.learners.folds import FOLD
from lakemine.learners.sparse_rows import from_row_lists, row_lists

Rows = list[np.ndarray]
"""For each batch, which of its rows are meant."""
_ROWS_A_BATCH = 300_000
_TOKENS_A_TERM, _TEXTS_FOR_TERMS = 20, 200_000


@dataclass(frozen=True)
class Reading:
    columns: TextColumns
    reader: Reader
    limits: TermLimits

    @classmethod
    def of(
        cls, columns: TextColumns, limits: TermLimits, stop_words: Sequence[str] | None = None
    ) -> "Reading":
        return cls(columns, Reader.of(columns.language, True, stop_words), limits)

    @classmethod
    def of_every_token(cls, columns: TextColumns, limits: TermLimits) -> "Reading":
        """For where "not", "to" or "£" may be what tells."""
        return cls(columns, Reader(columns.language, True, None), limits)


@dataclass(frozen=True)
class Batch:
    words: Words
    facts: pa.Table
    """text and hash, and any of id, label and the fold."""

    @property
    def hashes(self) -> np.ndarray:
        return self.facts["hash"].to_numpy()

    def keyed(self, answers: list) -> pa.Table:
        """Each text's id, or else the text itself, beside what was made of it."""
        key = self.facts["id" if "id" in self.facts.column_names else "text"]
        return pa.table([key, *answers], [f"c{n}" for n in range(len(answers) + 1)])


class Corpus:
    def __init__(self, worker: Worker, share: Share, reading: Reading) -> None:
        reserve_analyser(worker, reading.reader.language)
        self.worker, self.group, self.reading = worker, worker.group, reading
        parts = (part for table in share.drain() for part in _shuffled_parts(table))

        def read(part: tuple[pa.Table, np.ndarray]) -> Batch:
            rows = part[0].take(part[1])
            return Batch(reading.reader.read(rows["text"]), rows)

        # The Korean analyser has threads of its own.
        each = map if reading.reader.language == KOREAN else worker.mapped
        self.batches = worker.blocks(each(read, parts))

    def every(self) -> Rows:
        return [np.ones(len(batch.words), bool) for batch in self.batches]

    def in_folds(self, *folds: int) -> Rows:
        return [np.isin(batch.facts[FOLD].to_numpy(), folds) for batch in self.batches]

    def count(self, rows: Rows) -> int:
        return int(self.group.total(sum(wanted.sum() for wanted in rows))[0])

    def sample(self, rows: Rows, most: int) -> Rows:
        """All the rows if they are few, or else `most` distinct texts, wherever they lie."""
        if self.count(rows) <= most:
            return rows
        hashes = [batch.hashes for batch in self.batches]
        firsts = [np.zeros_like(wanted) for wanted in rows]
        for own, wanted, first in zip(hashes, rows, firsts, strict=True):
            distinct = np.unique(own[wanted], return_index=True)[1]
            first[np.flatnonzero(wanted)[distinct[:most]]] = True
        lowest = np.sort(np.concatenate([*picked(hashes, firsts)]))[:most]
        gathered = pa.concat_tables(self.group.gather(pa.table({"hash": lowest})))
        bar = np.sort(gathered["hash"].to_numpy())[:most][-1]
        return [first & (own <= bar) for own, first in zip(hashes, firsts, strict=True)]

    def total(self, numbers: Iterable[np.ndarray], rows: Rows) -> int:
        """Of a number for each row, over those rows of every worker."""
        return int(self.group.total(sum(own.sum() for own in picked(numbers, rows)))[0])

    def tokens(self, rows: Rows) -> int:
        return self.total((np.diff(b.words.tokens.documents.offsets) for b in self.batches), rows)

    def enough_for_terms(self, rows: Rows) -> Rows:
        """A model keeps only the commonest terms, and so many texts show which they are."""
        texts, tokens = self.count(rows), _TOKENS_A_TERM * self.reading.limits.most
        most = max(tokens * texts // (self.tokens(rows) + 1), _TEXTS_FOR_TERMS)
        if texts <= most:
            return rows
        return both(rows, self.with_copies(self.sample(rows, most)))

    def with_copies(self, rows: Rows) -> Rows:
        """Those rows, and any other with the same text. Copies share a worker."""
        hashes = [batch.hashes for batch in self.batches]
        chosen = np.sort(np.concatenate([*picked(hashes, rows)]))
        return [chosen.searchsorted(own) < chosen.searchsorted(own, "right") for own in hashes]

    def gather(self, matrices: Iterable[sparse.csr_array], rows: Rows) -> sparse.csr_array:
        """Those rows of every worker, in an order that does not depend on the workers."""
        own = []
        for matrix, batch, wanted in zip(picked(matrices, rows), self.batches, rows, strict=True):
            own.append(
                pa.table([*row_lists(matrix), batch.hashes[wanted]], ["at", "value", "hash"])
            )
        table = pa.concat_tables(self.group.gather(pa.concat_tables(own))).sort_by("hash")
        columns, values, _ = (column.combine_chunks() for column in table.columns)
        return from_row_lists(columns, values, matrix.shape[1])

    def words(self, rows: Rows) -> Iterator[Words]:
        return (b.words.where(wanted) for b, wanted in zip(self.batches, rows, strict=True))

    def fit_terms(
        self, rows: Rows | None = None, also: tuple[pa.Array, Finder] | None = None
    ) -> Terms:
        blocks, limits = self.worker.blocks(self.words(rows or self.every())), self.reading.limits
        terms = fit_terms(blocks, self.reading.reader.hashed, limits, self.group, also)
        if not len(terms):
            raise DataError(
                f"No term is left: none but stop words is in {limits.min_count} or more of the "
                f"texts to learn from, and in at most {limits.max_share:.0%} of them."
            )
        return terms

    def counts(self, terms: Terms) -> Blocks[sparse.csr_array]:
        return self.worker.blocks(self.worker.mapped(terms.counts, (b.words for b in self.batches)))


def _shuffled_parts(table: pa.Table) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Files are often sorted by label, and a shuffle keeps no fixed order."""
    order, whole = np.argsort(table["hash"].to_numpy(), kind="stable"), table.combine_chunks()
    return ((whole, rows) for rows in np.array_split(order, len(order) // _ROWS_A_BATCH + 1))


def picked(blocks: Iterable[Any], rows: Rows) -> Iterator[Any]:
    """Those rows of each batch's array or matrix."""
    return (block[wanted] for block, wanted in zip(blocks, rows, strict=True))


def both(first: Rows, second: Rows) -> Rows:
    return [a & b for a, b in zip(first, second, strict=True)]


def without(rows: Rows, left_out: Rows) -> Rows:
    return [a & ~b for a, b in zip(rows, left_out, strict=True)]
