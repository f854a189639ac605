"""Columns of subject strings, as columns of index entries that sort as a dictionary does."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex

from lakemine.engine.blocks import gathered
from lakemine.engine.ids import Values, texts_of, value_counts
from lakemine.errors import DataError
from lakemine.language.korean import HANGUL, KOREAN
from lakemine.language.ngrams import phrase_hashes
from lakemine.language.tokens import tokenise
from lakemine.text.shunting import BEFORE_OUTER, BETWEEN, POSTPOSITION, entries_of

ENTRY = ["lead", "qualifier", "display", "sort_key"]
ROWS_AT_ONCE = 250_000
_CUT = "\x1f"
# Both sort before a space, so "Banks. Korea" comes before "Banks of issue".
_NEXT_FIELD, _NEXT_TERM = "\t", "\x1f"
_KEY_MARKS = {BETWEEN: _NEXT_TERM, BEFORE_OUTER: _NEXT_TERM, ", ": " "}
# It sorts after every initial consonant and before every vowel and final one.
_AFTER_HANGUL = "\N{HANGUL JUNGSEONG FILLER}"
_PLAIN_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "đ": "d", "ł": "l", "þ": "th"})
_WORD = regex.compile(r"[\p{L}\p{N}]+(?:[+#]+(?!\w))?")  # C, C# and C++ are three words.
_UNFILED = regex.compile(r"[\p{M}'’]|(?<!\d)\.|(?<=\d),(?=\d{3})")
_SLOT = re.compile(r"\{(\^?)(\d+)\}")


def operator_pattern(operators: Iterable[str]) -> str:
    return rf"\((?:{'|'.join(operators)})\)"


def sort_key(text: str, language: str) -> str:
    """Word by word, with numbers by value, and without case, accents or marks.

    Syllables become their letters, whose order is the Korean dictionary's.
    """
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    words = _WORD.findall(_UNFILED.sub("", letters))
    key = re.sub(r"\d+", lambda number: number[0].zfill(12), " ".join(words))
    return re.sub("[a-z]+", rf"{_AFTER_HANGUL}\g<0>", key) if language == KOREAN else key


def caseless(terms: Values | str) -> Any:
    """The form in which terms are compared: an array, or a scalar for one term."""
    return pc.replace_substring(pc.utf8_lower(terms), "ς", "σ")


def capitalised(text: str) -> str:
    """iPhone and pH stay as they are."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def tidy_terms(terms: Values) -> pa.Array:
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts_of(terms).fill_null("")))
    spaced = pc.binary_join(words, " ")
    accented = pc.invert(pc.string_is_ascii(spaced))
    # Arrow's own NFC leaves letters apart.
    composed = [unicodedata.normalize("NFC", text) for text in spaced.filter(accented).to_pylist()]
    return pc.replace_with_mask(spaced, accented, pa.array(composed, pa.string()))


@lru_cache(1 << 17)
def _forms(piece: str, language: str) -> tuple[str, str, str, bool]:
    """As written, with a capital, as sorted, and whether it is Korean."""
    words = piece.strip()
    return words, capitalised(words), sort_key(words, language), bool(HANGUL.search(words))


@dataclass(frozen=True)
class Shunter:
    operators: Mapping[str, str]
    language: str

    @property
    def _marks(self) -> str:
        return rf"(?i){operator_pattern(self.operators)}|\$[vwdn](?: |$)"

    def tidy(self, strings: Values) -> pa.Array:
        """One spelling for each, with single spaces around its operators."""
        operator, texts = operator_pattern(self.operators), texts_of(strings).fill_null("")
        may_change = pc.match_substring_regex(
            texts, f"^ | $|  |[^ -~]|[^ ]{operator}|{operator}[^ ]"
        )
        spaced = pc.replace_substring_regex(texts.filter(may_change), operator, r" \0 ")
        return pc.replace_with_mask(texts, may_change, tidy_terms(spaced))

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """For batches of tidy strings and other columns, the entries with those others."""
        for table in gathered(batches, ROWS_AT_ONCE):
            strings, *others = (column.combine_chunks() for column in table.columns)
            for rows, columns in self.entries(strings):
                columns += [values.take(rows) for values in others]
                yield pa.RecordBatch.from_arrays(columns, ENTRY + table.column_names[1:])

    def count_leads(self, strings: Values) -> pa.Table:
        found = self.entries(texts_of(strings), only_leads=True)
        return value_counts(pa.chunked_array([columns[0] for _, columns in found], pa.string()))

    def entries(
        self, strings: pa.Array, only_leads: bool = False
    ) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
        """Rows of one shape, and one of their entries."""
        cut = pc.replace_substring_regex(strings, self._marks, rf"{_CUT}\0{_CUT}")
        pieces = tokenise(pc.split_pattern(cut, _CUT))  # Nothing, then marks and words in turn.
        forms = (_forms(piece, self.language) for piece in pieces.words.to_pylist())
        written, *others, korean = zip(*forms, strict=True)
        plain, capitals, keys = (pa.array(form, pa.string()) for form in (written, *others))
        is_written = np.array(pc.not_equal(plain, ""))
        connects = np.array(pc.is_in(pc.utf8_lower(plain), pa.array(["$v", "$w"])))
        is_korean = np.array(korean)
        codes, offsets = pieces.documents.codes, pieces.documents.offsets
        lengths = np.diff(offsets)
        for length in np.flatnonzero(np.bincount(lengths)):
            rows = np.flatnonzero(lengths == length)
            table = codes[offsets[rows, None] + np.arange(length)]
            if length == 1 or is_written[table[:, 0]].any():
                raise DataError("A subject string must start with an operator, such as (1).")
            marks, words = table[:, 1::2], table[:, 2::2]
            signs = (2 * marks + (is_korean[words] & connects[marks])).ravel()
            hashes = phrase_hashes(signs, np.arange(len(rows) + 1) * marks.shape[1])
            for places in pd.Series(hashes).groupby(hashes, sort=False).indices.values():
                first = signs.reshape(marks.shape)[places[0]]
                shape = [written[n // 2].lower() + POSTPOSITION * (n % 2) for n in first.tolist()]
                own = words[places]
                for entry in entries_of(shape, self.operators):
                    columns = [_filled(entry[0], own, plain, capitals)]
                    if not only_leads:
                        columns += [_filled(part, own, plain, capitals) for part in entry[1:]]
                        columns.append(_filled(_key_template(entry), own, keys, keys))
                    yield rows[places], columns


def _key_template(entry: tuple[str, ...]) -> str:
    template = _NEXT_FIELD.join(entry)
    for shown, sorted_as in _KEY_MARKS.items():
        template = template.replace(shown, sorted_as)
    return template


def _filled(template: str, words: np.ndarray, plain: pa.Array, capitals: pa.Array) -> pa.Array:
    first, *parts = _SLOT.split(template)
    pieces = [pa.repeat(first, len(words))]
    for capital, slot, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        pieces += [(capitals if capital else plain).take(words[:, int(slot)]), after]
    return pc.binary_join_element_wise(*pieces, "")
