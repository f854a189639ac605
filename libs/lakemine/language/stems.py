"""Texts as words that are equal where their stems are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lakemine.engine.ids import Values
from lakemine.language.finder import Finder
from lakemine.language.languages import packages_for, terms_of
from lakemine.language.ngrams import word_hashes
from lakemine.language.stop_words import STOP_WORDS
from lakemine.language.tokens import Tokens, tokenise

# It has a letter and is no initial, emoticon, particle or @name. One syllable may be a word.
_CONTENT = r"^(\pL.|\pN.*\pL|[가-힣\p{Han}])"
_JAMO = r"^[ㄱ-ㅣ]+$"


@dataclass(frozen=True)
class Words:
    tokens: Tokens
    hashes: np.ndarray
    """For each of the tokens' words."""

    def __len__(self) -> int:
        return len(self.tokens.documents)

    def where(self, wanted: np.ndarray) -> "Words":
        if wanted.all():
            return self
        return Words(self.tokens.take(np.flatnonzero(wanted)), self.hashes)

    def as_phrases(self) -> Finder:
        """Finds each of these texts, whole, in others."""
        return Finder.of(self.hashes, self.tokens.documents)


@dataclass(frozen=True)
class Reader:
    language: str
    stem: bool
    stop_words: pa.Array | None
    """With None, every token is content, even a number or a mark."""

    @classmethod
    def of(
        cls, language: str, stem: bool = True, stop_words: Sequence[str] | None = None
    ) -> "Reader":
        """By default with the language's own stop words."""
        listed = STOP_WORDS.get(language, []) if stop_words is None else stop_words
        return cls(language, stem, pa.array([w.strip().lower() for w in listed], pa.string()))

    @property
    def packages(self) -> list[str]:
        return packages_for(self.language) + ["PyStemmer"] * self.stem

    def read(self, texts: Values) -> Words:
        return self.words(tokenise(texts))

    def words(self, tokens: Tokens) -> Words:
        terms = terms_of(tokens, self.language)
        return Words(terms, self.hashed(terms.words)[0])

    def hashed(self, words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The hash of each word's stem, and whether it is content."""
        is_content = np.ones(len(words), bool)
        if self.stop_words is not None:
            is_stop = pc.or_(
                pc.is_in(words, self.stop_words), pc.match_substring_regex(words, _JAMO)
            )
            is_content = np.array(pc.and_not(pc.match_substring_regex(words, _CONTENT), is_stop))
        # The stop word "will" must not pass for the stem of "willing".
        return word_hashes(self._stems(words)) + ~is_content, is_content

    def _stems(self, words: pa.Array) -> pa.Array:
        if not self.stem:
            return words
        import Stemmer

        try:
            stemmer = Stemmer.Stemmer(self.language, 0)
        except KeyError:  # Snowball has no rules for it. Korean is in dictionary forms by now.
            return words
        return pa.array(stemmer.stemWords(words.to_pylist()), pa.string())
