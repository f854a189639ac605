"""Finding many known sequences of words in texts, in one pass."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lakemine.engine.kernels import inlined, kernel
from lakemine.language.ngrams import extend_hash, phrase_hashes
from lakemine.language.tokens import Documents

_KEY, _COLUMN, _GOES_ON = 0, 1, 2


@dataclass(frozen=True)
class Finder:
    """Sequence i is the hashes parts[offsets[i]:offsets[i + 1]]. A repeat is never found."""

    parts: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, hashes: np.ndarray, sequences: Documents) -> "Finder":
        return cls(hashes[sequences.codes], sequences.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def hashes(self) -> np.ndarray:
        """One for each whole sequence."""
        return phrase_hashes(self.parts, self.offsets)

    def take(self, rows: np.ndarray) -> "Finder":
        places = Documents(np.arange(len(self.parts), dtype=np.int32), self.offsets)
        return Finder.of(self.parts, places.take(rows))

    def __add__(self, other: "Finder") -> "Finder":
        offsets = np.append(self.offsets, self.offsets[-1] + other.offsets[1:])
        return Finder(np.append(self.parts, other.parts), offsets)

    def runs(self, hashes: np.ndarray, documents: Documents) -> Documents:
        """Each occurrence of a sequence. `hashes` has a place for each of the documents' codes."""
        known = self._table, self._sieve, self._longest
        return Documents(*_runs(*known, hashes, documents.codes, documents.offsets))

    def count_subsets(self, hashes: np.ndarray, documents: Documents) -> np.ndarray:
        """How often each sequence occurs in order, with any words between."""
        counts = np.zeros(len(self), np.int64)
        _subsets(self._table, self._longest, hashes, documents.codes, documents.offsets, counts)
        return counts

    @cached_property
    def _longest(self) -> int:
        return int(np.diff(self.offsets).max(initial=1))

    @cached_property
    def _table(self) -> np.ndarray:
        """Holds every beginning of a sequence, so that a search ends as soon as it is hopeless."""
        table = np.zeros((1 << (3 * len(self.parts) // 2 + 1).bit_length(), 3), np.uint64)
        _fill(table, self.parts, self.offsets)
        return table

    @cached_property
    def _sieve(self) -> np.ndarray:
        """A bit for each key. It stays in the cache, and spares most searches of the table."""
        bits = np.zeros(8 * len(self._table), bool)
        bits[self._table[:, _KEY] >> np.uint64(32) & np.uint64(len(bits) - 1)] = True
        return np.packbits(bits, bitorder="little")

    def __getstate__(self) -> dict[str, np.ndarray]:
        return {"parts": self.parts, "offsets": self.offsets}


@inlined
def _slot(table: np.ndarray, key: np.uint64) -> int:
    """The key's row, or the empty one where it would be."""
    slot = np.int64(key >> np.uint64(1)) & (len(table) - 1)
    while table[slot, _KEY] != key and table[slot, _KEY] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot  # type: ignore[return-value]


@kernel
def _fill(table: np.ndarray, parts: np.ndarray, offsets: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        key = np.uint64(0)
        for place in range(offsets[row], offsets[row + 1]):
            key = extend_hash(key, parts[place])
            slot = _slot(table, key)
            table[slot, _KEY] = key
            if place + 1 < offsets[row + 1]:
                table[slot, _GOES_ON] = 1
            elif not table[slot, _COLUMN]:
                table[slot, _COLUMN] = row + 1


@kernel
def _runs(
    table: np.ndarray,
    sieve: np.ndarray,
    longest: int,
    hashes: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    firsts = np.empty((len(hashes), 3), np.uint64)  # Common words' rows stay in the cache.
    for code in range(len(hashes)):
        firsts[code] = table[_slot(table, extend_hash(np.uint64(0), hashes[code]))]
    found, starts, filled = np.empty(len(codes), np.int32), np.zeros(len(offsets), np.int64), 0
    for row in range(len(offsets) - 1):
        end = offsets[row + 1]
        needed = filled + longest * (end - offsets[row])
        if needed > len(found):
            found = np.concatenate((found[:filled], np.empty(needed, np.int32)))
        for place in range(offsets[row], end):
            code, after = codes[place], place + 1
            key, column, goes_on = firsts[code, _KEY], firsts[code, _COLUMN], firsts[code, _GOES_ON]
            while True:
                if column:
                    found[filled] = np.int64(column) - 1
                    filled += 1
                if not goes_on or after == end:
                    break
                key = extend_hash(key, hashes[codes[after]])
                bit = np.int64(key >> np.uint64(32)) & (8 * len(sieve) - 1)
                if not sieve[bit >> 3] >> (bit & 7) & 1:
                    break
                slot = _slot(table, key)
                column, goes_on, after = table[slot, _COLUMN], table[slot, _GOES_ON], after + 1
        starts[row + 1] = filled
    return found[:filled], starts


@kernel
def _subsets(
    table: np.ndarray,
    longest: int,
    hashes: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
) -> None:
    keys, places = np.zeros(longest, np.uint64), np.zeros(longest, np.int64)
    for row in range(len(offsets) - 1):
        depth, places[0] = 0, offsets[row]
        while depth >= 0:
            place = places[depth]
            if place == offsets[row + 1]:
                depth -= 1
                continue
            places[depth] += 1
            key = extend_hash(keys[depth], hashes[codes[place]])
            slot = _slot(table, key)
            if table[slot, _COLUMN]:
                counts[np.int64(table[slot, _COLUMN]) - 1] += 1
            if table[slot, _GOES_ON]:
                depth += 1
                keys[depth], places[depth] = key, place + 1
