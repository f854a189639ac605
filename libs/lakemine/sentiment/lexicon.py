"""Opinion words and phrases, found in texts with regard to negation and emphasis."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from lakemine.engine.ids import Numbering
from lakemine.engine.kernels import kernel
from lakemine.language.korean import free_codes
from lakemine.language.ngrams import extend_hash, phrase_hashes, word_hashes
from lakemine.language.tokens import Tokens

# What a word does to the opinion words near it. Stored models depend on these numbers.
NEGATES_NEXT, NEGATES_LAST, STRENGTHENS, WEAKENS, CONTRASTS, ENDS_CLAUSE, LISTS = range(7)
LONGEST_PHRASE = 8
_SIEVE_SIZE = 1 << 18
REACH = 3
_TRIPLE = re.compile(r"([a-z])\1\1")


@dataclass(frozen=True)
class Lexicon:
    phrases: np.ndarray
    """The entries' hashes, sorted."""
    scores: np.ndarray
    """Scaled so that their mean size is 1."""
    modifiers: pa.Array
    roles: np.ndarray

    @cached_property
    def _modifiers(self) -> Numbering:
        return Numbering(self.modifiers)

    @cached_property
    def _sieve(self) -> np.ndarray:
        """Most runs of words are no entry, which this shows without a search."""
        return np.bincount((self.phrases % _SIEVE_SIZE).astype(int), minlength=_SIEVE_SIZE) > 0

    def roles_of(self, words: pa.Array) -> np.ndarray:
        return np.append(self.roles, -1)[self._modifiers.codes(words)]

    def weigh(self, terms: Tokens) -> np.ndarray:
        """Each token's opinion: an entry's score at its first token, and otherwise 0."""
        documents, free = terms.documents, free_codes(terms.words)
        kept = documents.recode(free)
        found = np.zeros(len(documents.codes), np.float32)
        found[free[documents.codes] >= 0] = _weigh(
            self._hashes(terms.words)[kept.codes],
            self.roles_of(terms.words)[kept.codes],
            kept.offsets,
            self._sieve,
            self.phrases,
            self.scores,
        )
        return found

    def _hashes(self, words: pa.Array) -> np.ndarray:
        """A stretched word takes the first of its shorter spellings that is an entry."""
        hashes = word_hashes(words)
        for code, word in enumerate(words.to_pylist()):
            if _TRIPLE.search(word):
                spellings = [_TRIPLE.sub(r"\1" * times, word) for times in (3, 2, 1)]
                own = word_hashes(pa.array(spellings))
                alone = phrase_hashes(own, np.arange(len(own) + 1))
                places = np.searchsorted(self.phrases, alone).clip(max=len(self.phrases) - 1)
                hashes[code] = own[(self.phrases[places] == alone).argmax()]
        return hashes


@kernel
def _weigh(
    hashes: np.ndarray,
    roles: np.ndarray,
    offsets: np.ndarray,
    sieve: np.ndarray,
    phrases: np.ndarray,
    scores: np.ndarray,
) -> np.ndarray:
    found = np.zeros(len(hashes), np.float32)
    for row in range(len(offsets) - 1):
        position, end, free_from = offsets[row], offsets[row + 1], offsets[row]
        while position < end:
            state, length, score = np.uint64(0), 0, 0.0
            for last in range(position, min(position + LONGEST_PHRASE, end)):
                state = extend_hash(state, hashes[last])
                if not sieve[state % np.uint64(_SIEVE_SIZE)]:
                    continue
                place = min(np.searchsorted(phrases, state), len(phrases) - 1)
                if phrases[place] == state:
                    length, score = last + 1 - position, scores[place]
            role = roles[position]
            if length > 1 or (length and role < 0):
                for before in range(max(position - REACH, free_from), position):
                    if roles[before] == NEGATES_NEXT:
                        score *= -0.75
                    elif roles[before] in (STRENGTHENS, WEAKENS):
                        score *= 1.3 if roles[before] == STRENGTHENS else 0.7
                following = roles[position + length] if position + length < end else -1
                if following == NEGATES_LAST:
                    score *= -0.75
                if score and following != LISTS:  # In "not good or nice", it turns both.
                    free_from = position + length
                found[position] = score
            elif role == CONTRASTS:  # What follows "but" is the point.
                found[offsets[row] : position] *= 0.5
                free_from = position
            elif role == ENDS_CLAUSE:
                free_from = position
            position += max(length, 1)
    return found
