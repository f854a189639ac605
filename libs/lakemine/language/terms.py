"""A corpus's words and n-grams, each with a name and a column."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lakemine.engine.collective import Group
from lakemine.engine.ids import Numbering
from lakemine.engine.kernels import kernel, offsets_of
from lakemine.errors import SettingsError, require_positive
from lakemine.language.finder import Finder
from lakemine.language.ngrams import BUCKETS, extend_hash
from lakemine.language.stems import Words
from lakemine.language.tokens import Documents
from lakemine.language.vocabulary import bags, count_words, inverse_frequencies, tf_idf
from lakemine.learners.sparse_rows import count_keys

LONGEST = 3
_BITS = 21
"""An n-gram is counted as one integer, with this many bits for each word."""
Hashed = Callable[[pa.Array], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class TermLimits:
    ngrams: int = 1
    min_count: int = 2
    """The fewest texts that must have a term."""
    most: int = 100_000
    max_share: float = 1

    def __post_init__(self) -> None:
        require_positive(min_count=self.min_count, max_terms=self.most, max_share=self.max_share)
        if not 1 <= self.ngrams <= LONGEST:
            raise SettingsError(f"ngrams must be from 1 to {LONGEST}, but is {self.ngrams}.")


@dataclass(frozen=True)
class Terms:
    """The commonest first."""

    names: pa.Array
    """As each is most often written."""
    finder: Finder
    documents: np.ndarray
    """How many texts have each."""
    idf: np.ndarray

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def parts(self) -> np.ndarray:
        """The first, middle and last word of each."""
        first, last = self.finder.offsets[:-1], self.finder.offsets[1:] - 1
        return self.finder.parts[np.column_stack([first, (first + last) // 2, last])]

    def counts(self, words: Words) -> sparse.csr_array:
        return bags(self.finder.runs(words.hashes, words.tokens.documents), len(self))

    def vectors(self, words: Words) -> sparse.csr_array:
        return tf_idf(self.counts(words), self.idf)


def fit_terms(
    blocks: Iterable[Words],
    hashed: Hashed,
    limits: TermLimits,
    group: Group,
    also: tuple[pa.Array, Finder] | None = None,
) -> Terms:
    """`blocks` is read several times. No n-gram spans a token that is not content.

    `also` names phrases that are terms however rare they are.
    """
    counted = count_words((words.tokens for words in blocks), group)
    counted = counted.filter(pc.field("count") > 0)[: (1 << _BITS) - 1]
    spellings, counts = counted["value"].combine_chunks(), counted["count"].to_numpy()
    hashes, is_content = hashed(spellings)
    stems = np.unique(hashes, return_inverse=True)[1]
    kept = is_content & (np.bincount(stems, counts)[stems] >= limits.min_count)
    spellings, hashes, counts = spellings.filter(kept), hashes[kept], counts[kept]
    keys = np.arange(1, len(spellings) + 1)
    if limits.ngrams > 1:
        longer, times = _count_ngrams(blocks, Numbering(spellings), hashes, limits, group)
        keys, counts = np.append(keys, longer), np.append(counts, times)
    sequences = _unpacked(keys)
    firsts, totals = distinct(Finder.of(hashes, sequences), counts)
    sequences = sequences.take(firsts[totals >= limits.min_count][: limits.most])
    lists = pa.ListArray.from_arrays(
        sequences.offsets.astype(np.int32), spellings.take(sequences.codes)
    )
    names, finder = pc.binary_join(lists, " "), Finder.of(hashes, sequences)
    if also is None:
        return count_terms(names, finder, blocks, group, limits)
    names, finder = pa.concat_arrays([also[0], names]), also[1] + finder
    rows = np.sort(distinct(finder, np.ones(len(finder)))[0])
    forced = int((rows < len(also[0])).sum())
    return count_terms(names.take(rows), finder.take(rows), blocks, group, limits, forced)


def count_terms(
    names: pa.Array,
    finder: Finder,
    blocks: Iterable[Words],
    group: Group,
    limits: TermLimits,
    forced: int = 0,
) -> Terms:
    """Those within the limits, and the first `forced` in any case."""
    size, texts, users = len(names), 0, np.zeros(len(names), np.int64)
    for words in blocks:
        found = bags(finder.runs(words.hashes, words.tokens.documents), size)
        texts, users = texts + len(words), users + np.bincount(found.indices, minlength=size)
    total, users = max(group.total(texts)[0], 1), group.sum(users)
    useful = (users >= limits.min_count) & (users <= limits.max_share * total)
    useful[:forced] = True
    rows = np.flatnonzero(useful)[np.argsort(-users[useful], kind="stable")]
    idf = inverse_frequencies(users[rows].clip(1), total)
    return Terms(names.take(rows), finder.take(rows), users[rows], idf)


def distinct(sequences: Finder, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The commonest of each set of equal sequences, and the set's count. The commonest first."""
    order = np.argsort(-counts, kind="stable")
    hashes = sequences.hashes()[order]
    _, firsts, sets = np.unique(hashes, return_index=True, return_inverse=True)
    totals = np.bincount(sets, counts[order])
    ranked = np.lexsort((firsts, -totals))
    return order[firsts[ranked]], totals[ranked]


def _count_ngrams(
    blocks: Iterable[Words], words: Numbering, hashes: np.ndarray, limits: TermLimits, group: Group
) -> tuple[np.ndarray, np.ndarray]:
    """Most n-grams are rare, so a first count by hash bucket leaves few to count exactly."""
    buckets = np.zeros(BUCKETS, np.uint32)

    def keys_in(block: Words, bar: int) -> np.ndarray:
        codes, documents = words.codes(block.tokens.words), block.tokens.documents
        return _ngrams(
            codes[documents.codes], documents.offsets, hashes, limits.ngrams, buckets, bar
        )

    for block in blocks:
        keys_in(block, 0)
    buckets[:] = group.sum(buckets)
    last = max(BUCKETS - 2 * limits.most, 0)
    bar = max(int(np.partition(buckets, last)[last]), limits.min_count)
    return count_keys((keys_in(block, bar) for block in blocks), group)


def _unpacked(keys: np.ndarray) -> Documents:
    codes = (keys[:, None] >> _BITS * np.arange(LONGEST) & (1 << _BITS) - 1).astype(np.int32) - 1
    return Documents(codes[codes >= 0], offsets_of((codes >= 0).sum(axis=1)))


@kernel
def _ngrams(
    codes: np.ndarray,
    offsets: np.ndarray,
    hashes: np.ndarray,
    longest: int,
    buckets: np.ndarray,
    bar: int,
) -> np.ndarray:
    """With no `bar`, adds to the buckets. With one, gives the n-grams whose buckets reach it."""
    keys, filled = np.empty((longest - 1) * len(codes) if bar else 0, np.int64), 0
    for row in range(len(offsets) - 1):
        for first in range(offsets[row], offsets[row + 1]):
            state, key = np.uint64(0), 0
            for step in range(min(longest, offsets[row + 1] - first)):
                code = codes[first + step]
                if code < 0:
                    break
                state, key = extend_hash(state, hashes[code]), key | (code + 1) << _BITS * step
                if step and not bar:
                    buckets[state % np.uint64(BUCKETS)] += 1
                elif step and buckets[state % np.uint64(BUCKETS)] >= bar:
                    keys[filled] = key
                    filled += 1
    return keys[:filled]
