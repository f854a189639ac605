"""Making a lexicon from a user's entries, or from those that are built in."""

from collections.abc import Iterable, Sequence
from importlib import resources

import numpy as np
import pyarrow as pa

from lakemine.errors import DataError
from lakemine.language.korean import KOREAN, free_codes
from lakemine.language.languages import ENGLISH, terms_of
from lakemine.language.ngrams import phrase_hashes, word_hashes
from lakemine.language.tokens import Tokens, tokenise
from lakemine.sentiment.lexicon import (
    CONTRASTS,
    ENDS_CLAUSE,
    LISTS,
    LONGEST_PHRASE,
    NEGATES_LAST,
    NEGATES_NEXT,
    STRENGTHENS,
    WEAKENS,
    Lexicon,
)

# VADER rates no emoji. These are model-labelled, on its scale of -4 to 4.
_EMOJI = {
    2.5: "😀 😁 😃 😄 😊 ☺ 🙂 😍 🥰 😘 🤩 🥳 ❤ ♥ 💕 💖 💙 💚 💜 👍 👏 🙌 🎉 👌 💯 ^^ ^_^",
    1.5: "😂 🤣 😆 😉 😎 😋 🙏 ✨ ⭐ 💪 ㅋㅋ ㅎㅎ",
    -1.5: "😕 🙄 😑 😐 😬 😟 😰 😓 -_- ㅠㅠ ㅡㅡ",
    -2.5: "😡 😠 🤬 😤 😞 😔 😢 😭 😩 😫 😣 😖 😒 ☹ 🙁 💔 👎 🤮 🤢 💩 🖕",
}
_ADJECTIVE_ENDINGS = ("하다", "스럽다", "롭다")
_KOREAN_ROLES = {
    NEGATES_NEXT: "안 못",
    NEGATES_LAST: "않다 없다 못하다 아니다",
    STRENGTHENS: "너무 정말 진짜 매우 아주 완전 엄청",
    WEAKENS: "좀 조금 약간 다소",
    CONTRASTS: "하지만 그러나 그런데 근데",
}


def build_lexicon(
    language: str, entries: Iterable[tuple[str, float]] | None, negations: Sequence[str] = ()
) -> Lexicon:
    """Without `entries`, English has VADER's, and other languages have only emoji."""
    emoji = [(mark, score) for score, marks in _EMOJI.items() for mark in marks.split()]
    roles = _roles(language) | {word.lower(): NEGATES_NEXT for word in negations}
    if entries is None:
        entries = emoji + (_vader_entries() if language == ENGLISH else [])
    else:
        entries = list(entries)
        rated = {word.lower() for word, score in entries if score}
        roles = {
            w: r for w, r in roles.items() if w not in rated or r not in (STRENGTHENS, WEAKENS)
        }
    hashes, scores = _hashed(entries, language)
    if not scores.any():
        raise DataError("The lexicon has no word with a score.")
    phrases, entry = np.unique(hashes, return_inverse=True)
    means = np.bincount(entry, scores) / np.bincount(entry)
    return Lexicon(
        phrases,
        (means / np.abs(scores[scores != 0]).mean()).astype(np.float32),
        pa.array(list(roles)),
        np.array(list(roles.values()), np.int8),
    )


def _hashed(entries: list[tuple[str, float]], language: str) -> tuple[np.ndarray, np.ndarray]:
    texts, scores = zip(*(entries or [("", 0)]), strict=True)
    terms = terms_of(tokenise(pa.array(texts, pa.string())), language)
    lists = Tokens(terms.words, terms.documents.recode(free_codes(terms.words))).lists().to_pylist()
    rated = [
        (tuple(w), s) for w, s in zip(lists, scores, strict=True) if 0 < len(w) <= LONGEST_PHRASE
    ]
    if language == KOREAN:  # A noun's adjectives, such as 행복하다, share its mood.
        known = {words for words, _ in rated}
        derived = (((*w[:-1], w[-1] + end), s) for w, s in rated for end in _ADJECTIVE_ENDINGS)
        rated += [entry for entry in derived if entry[0] not in known]
    split = tokenise(pa.array([words for words, _ in rated], pa.list_(pa.string())))
    hashes = phrase_hashes(word_hashes(split.words)[split.documents.codes], split.documents.offsets)
    return hashes, np.array([score for _, score in rated], float)


def _vader_entries() -> list[tuple[str, float]]:
    text = resources.files("vaderSentiment").joinpath("vader_lexicon.txt").read_text("utf-8")
    rows = [line.split("\t") for line in text.splitlines()]
    lengths = np.diff(tokenise(pa.array([row[0] for row in rows])).documents.offsets)
    # An emoticon of several tokens, such as "8)", would be found in "(gate 8)".
    whole = (row for row, n in zip(rows, lengths, strict=True) if n == len(row[0].split()))
    entries = [(row[0], float(row[1])) for row in whole]
    known = {word for word, _ in entries}
    inflected = {
        form: score
        for word, score in entries
        if word.isalpha() and len(word) > 4
        for form in (f"{word}s", *(word.removesuffix("e") + ending for ending in ("ed", "ing")))
        if form not in known
    }
    return [*entries, *inflected.items(), ("kind of", 0)]  # That "kind" is no praise.


def _roles(language: str) -> dict[str, int]:
    roles = dict.fromkeys(".,;:!?()…", ENDS_CLAUSE)
    if language == KOREAN:
        return roles | {w: role for role, words in _KOREAN_ROLES.items() for w in words.split()}
    if language == ENGLISH:
        from vaderSentiment.vaderSentiment import BOOSTER_DICT, NEGATE

        roles |= {word: STRENGTHENS if by > 0 else WEAKENS for word, by in BOOSTER_DICT.items()}
        roles |= dict.fromkeys([*NEGATE, "no"], NEGATES_NEXT)
        roles |= dict.fromkeys(["but", "however"], CONTRASTS) | {"or": LISTS}
    return roles
