"""The runs of characters between spaces, each distinct one with a number.

Arrow would copy every run out before numbering them, which takes several times as long.
"""

import numpy as np
import pyarrow as pa

from lakemine.engine.ids import bytes_of
from lakemine.engine.kernels import inlined, kernel, offsets_of

_HASH, _CODE = 0, 1
_FEWEST_SLOTS = 64


def number_runs(texts: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The distinct runs in order of first use, and each text's as codes and offsets.

    Only ASCII's spaces part runs.
    """
    letters, ends = bytes_of(texts)
    most = (len(letters) + len(texts)) // 2 + 1
    codes, spans = np.empty(most, np.int32), np.empty((most, 2), np.int32)
    offsets, table = np.zeros(len(ends), np.int64), np.zeros((_FEWEST_SLOTS, 2), np.uint32)
    row = count = 0
    while row < len(texts):
        table = _grown(table)
        row, count = _number(letters, ends, row, count, table, spans, codes, offsets)
    starts = offsets_of(spans[:count, 1]).astype(np.int32)
    content = _copied(letters, spans[:count, 0].copy(), starts)
    words = pa.StringArray.from_buffers(count, pa.py_buffer(starts), pa.py_buffer(content))
    return words, codes[: offsets[-1]].copy(), offsets


@inlined
def _is_space(letter: int) -> bool:
    return letter <= 32 and (letter >= 28 or 9 <= letter <= 13)


@kernel
def _number(
    letters: np.ndarray,
    ends: np.ndarray,
    first_row: int,
    count: int,
    table: np.ndarray,
    spans: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
) -> tuple[int, int]:
    """Stops at the row that would crowd the table, and says which that is."""
    filled, mask = offsets[first_row], len(table) - 1
    for row in range(first_row, len(ends) - 1):
        at, end = np.uint64(ends[row]), np.uint64(ends[row + 1])
        while at < end:
            start, state = at, np.uint64(0)
            while at < end and not _is_space(letters[at]):
                state = (state + letters[at]) * np.uint64(0x9E3779B97F4A7C15)
                at += np.uint64(1)
            length, key = np.int64(at - start), np.uint32(state >> np.uint64(32))
            at += np.uint64(1)
            if not length:
                continue
            slot = np.int64(key) & mask
            while table[slot, _CODE]:
                code = np.int64(table[slot, _CODE]) - 1
                if table[slot, _HASH] == key and _is_same(letters, spans, code, start, length):
                    break
                slot = (slot + 1) & mask
            if not table[slot, _CODE]:
                if 2 * count > mask:
                    return row, count
                spans[count, 0], spans[count, 1] = start, length
                count += 1
                table[slot, _HASH], table[slot, _CODE] = key, count
            codes[filled] = np.int64(table[slot, _CODE]) - 1
            filled += 1
        offsets[row + 1] = filled
    return len(ends) - 1, count


@inlined
def _is_same(letters: np.ndarray, spans: np.ndarray, code: int, start: int, length: int) -> bool:
    if spans[code, 1] != length:
        return False
    known, differences = np.uint64(spans[code, 0]), 0
    for step in range(np.uint64(length)):
        differences |= letters[known + step] ^ letters[start + step]
    return not differences


@kernel
def _grown(table: np.ndarray) -> np.ndarray:
    larger = np.zeros((4 * len(table), 2), np.uint32)
    for old in range(len(table)):
        slot = np.int64(table[old, _HASH]) & (len(larger) - 1)
        while larger[slot, _CODE]:
            slot = (slot + 1) & (len(larger) - 1)
        larger[slot, _HASH], larger[slot, _CODE] = table[old, _HASH], table[old, _CODE]
    return larger


@kernel
def _copied(letters: np.ndarray, sources: np.ndarray, starts: np.ndarray) -> np.ndarray:
    content = np.empty(starts[-1], np.uint8)
    for code, source in enumerate(sources):
        for step in range(starts[code + 1] - starts[code]):
            content[starts[code] + step] = letters[source + step]
    return content
