"""The one tokeniser, for training and for serving."""

import html
import json
import string
import unicodedata
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from lakemine.engine.ids import texts_of
from lakemine.engine.kernels import kernel, offsets_of
from lakemine.language.runs import number_runs

_WORTH_COMPILING = 1 << 20
_LINK = regex.compile(r"(?:https?://|\bwww\.)\S+", regex.IGNORECASE)
_JSON_ESCAPES = regex.compile(
    r"\\u(?i:d[89ab]..\\ud[c-f]..|(?!d[89a-f])....)".replace(".", "[0-9a-f]")
)
_APOSTROPHE = regex.compile(r"’|[`´‘](?<=\p{L}.)(?=\p{L})")
_LETTERS = set(string.ascii_letters)
_TONE = regex.compile(r"[\p{Emoji_Modifier}\ufe0e\ufe0f]")
_HASHTAG = regex.compile(r"#\w+")
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|_")
_STRETCH = regex.compile(r"([^\d\s]{1,4}?)\1{2,}", regex.IGNORECASE)
# A Korean keyboard joins ㅋ to the letters around it: 앜ㅋㅋ is 아 ㅋㅋ, and ㅋ쿠ㅜ is ㅋㅋ ㅜㅜ.
_FUSED_JAMO = regex.compile(r"(?<=[ㅋㅎ])[쿠큐후휴](?=[ㅜㅠ])|[가-힣](?=ㅋ)")
_JAMO = regex.compile(r"ㅋ+|ㅎ+|ㅠ+|[[ㄱ-ㅣ]--[ㅋㅎㅠ]]+", regex.V1)
_TOKEN = regex.compile(
    r"""
      \n | <link>
    | [:;=]['-]?[()\[\]/\\|dpo*](?![\p{L}\d]) | </?3+(?![.,:]?\d) | \^_*\^ | -_+-     # emoticons
    | @\w+
    | \d+(?:[.,:]\d+)+
    | [\p{L}\p{N}][\p{L}\p{M}\p{N}_]*(?:['&-][\p{L}\p{N}][\p{L}\p{M}\p{N}]*)*
    | (?![\s\p{Cc}\p{Cf}])\X                                             # an emoji or a mark
    """,
    regex.VERBOSE,
)


@dataclass(frozen=True)
class Documents:
    """Document i is codes[offsets[i]:offsets[i + 1]]."""

    codes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def one_each(cls, codes: np.ndarray) -> "Documents":
        """Each code as a document of its own."""
        return cls(codes.astype(np.int32), np.arange(len(codes) + 1))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def rows(self) -> np.ndarray:
        """Each token's document."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def sums(self, by_token: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows, by_token, len(self))

    def take(self, rows: np.ndarray) -> "Documents":
        return Documents.one_each(rows).expand(self)

    def expand(self, lists: "Documents") -> "Documents":
        """Replaces each code by the list that it names."""
        return Documents(*_expand(self.codes, self.offsets, lists.codes, lists.offsets))

    def recode(self, new_codes: np.ndarray) -> "Documents":
        """Drops the tokens whose new code is -1."""
        return Documents(*_recode(self.codes, self.offsets, new_codes))


@dataclass(frozen=True)
class Tokens:
    words: pa.Array
    documents: Documents

    def take(self, rows: np.ndarray) -> "Tokens":
        return Tokens(self.words, self.documents.take(rows))

    def split(self, parts: list[list[str]]) -> "Tokens":
        """Replaces each of the words by its parts."""
        pieces = _encode(pa.array(parts, pa.list_(pa.string())))
        return Tokens(pieces.words, self.documents.expand(pieces.documents))

    def lists(self) -> pa.Array:
        offsets = self.documents.offsets.astype(np.int32)
        return pa.ListArray.from_arrays(offsets, self.words.take(self.documents.codes))


def tokenise(texts: pa.Array | pa.ChunkedArray) -> Tokens:
    """Lower-case words, numbers, emoji, emoticons and marks. Lists of words pass as they are."""
    if pa.types.is_list(texts.type):
        return _encode(texts)
    # Most runs between spaces are repeats, so the slow rules see each distinct run only once.
    runs = _runs_of(texts_of(texts))
    text = "\n".join(map(unescape, runs.words.to_pylist())) + "\n" * bool(len(runs.words))
    found = pa.array(_TOKEN.findall(tidy(text).lower()), pa.string())
    is_end = pc.equal(found, "\n")
    ends = np.flatnonzero(is_end.to_numpy(zero_copy_only=False))
    pieces = found.filter(pc.invert(is_end)).dictionary_encode()
    by_run = Documents(np.array(pieces.indices), np.append(0, ends - np.arange(len(ends))))
    return Tokens(pieces.dictionary, runs.documents.expand(by_run))


def tidy(text: str) -> str:
    """One spelling for links, stretches, emoji, hashtags' words and jamo. Case is kept."""
    text = _LINK.sub("<link>", _APOSTROPHE.sub("'", unicodedata.normalize("NFC", text)))
    text = _TONE.sub("", text)
    text = _HASHTAG.sub(lambda tag: _HUMP.sub(" ", tag[0]), text)
    text = _FUSED_JAMO.sub(_unfuse, text).replace("ㅜ", "ㅠ")  # Both are tears.
    text = _JAMO.sub(r" \g<0> ", text)
    return _STRETCH.sub(_shortened, text)


def _shortened(stretch: regex.Match) -> str:
    """No word has a letter thrice, so "suppper" stays apart from "supper"."""
    return stretch[1] * (3 if stretch[1] in _LETTERS else 2)


def shuffled_tokens(table: pa.Table) -> Tokens:
    """The `text` column in order of `hash`.

    Files are often sorted by label or date, and a shuffle delivers rows in no fixed order.
    """
    order = np.argsort(table["hash"].to_numpy(), kind="stable")
    return tokenise(table["text"]).take(order)


def _runs_of(texts: pa.Array) -> Tokens:
    if texts.nbytes < _WORTH_COMPILING:
        return _encode(pc.utf8_split_whitespace(texts))
    words, *documents = number_runs(texts)
    return Tokens(words, Documents(*documents))


def _encode(lists: pa.Array | pa.ChunkedArray) -> Tokens:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    encoded = texts_of(pc.list_flatten(lists)).fill_null("").dictionary_encode()
    return Tokens(encoded.dictionary, Documents(np.array(encoded.indices), offsets_of(lengths)))


def _unfuse(syllable: regex.Match) -> str:
    if joined := {"쿠": "ㅋㅜ", "큐": "ㅋㅠ", "후": "ㅎㅜ", "휴": "ㅎㅠ"}.get(syllable[0]):
        return joined if syllable.string[syllable.end()] != "ㅋ" else syllable[0]
    letters = unicodedata.normalize("NFD", syllable[0])
    return unicodedata.normalize("NFC", letters.replace("\N{HANGUL JONGSEONG KHIEUKH}", "ㅋ"))


def unescape(run: str) -> str:
    """Exports of posts often keep HTML's or JSON's escapes."""
    if "\\u" in run:
        run = " ".join(_JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), run).split())
    with suppress(ValueError):  # Python refuses a character's number of thousands of digits.
        return " ".join(html.unescape(run).split()) if "&" in run and ";" in run else run
    return run


@kernel
def _expand(
    outer: np.ndarray, outer_offsets: np.ndarray, inner: np.ndarray, inner_offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size = 0
    for code in outer:
        size += inner_offsets[code + 1] - inner_offsets[code]
    codes, offsets, filled = np.empty(size, np.int32), np.zeros(len(outer_offsets), np.int64), 0
    for row in range(len(outer_offsets) - 1):
        for code in outer[outer_offsets[row] : outer_offsets[row + 1]]:
            for position in range(inner_offsets[code], inner_offsets[code + 1]):
                codes[filled] = inner[position]
                filled += 1
        offsets[row + 1] = filled
    return codes, offsets


@kernel
def _recode(
    old: np.ndarray, old_offsets: np.ndarray, new_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    codes, offsets, filled = np.empty(len(old), np.int32), np.zeros(len(old_offsets), np.int64), 0
    for row in range(len(old_offsets) - 1):
        for code in old[old_offsets[row] : old_offsets[row + 1]]:
            codes[filled] = new_codes[code]
            filled += new_codes[code] >= 0
        offsets[row + 1] = filled
    return codes[:filled], offsets
