"""Tagged posts as sentences of lemmas, with each negated adjective a word of its own."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lakemine.language.korean import KOREAN, free_codes
from lakemine.language.tokens import Documents, Tokens, tokenise
from lakemine.sentiment.lexicon import NEGATES_LAST, NEGATES_NEXT, STRENGTHENS, WEAKENS, Lexicon
from lakemine.sentiment.posts import Posts

NOUN, ADJECTIVE = 1, 2  # Any other part of speech is 0.
# Universal, Penn and Sejong tags.
_TAGS = {NOUN: r"^(NOUN|PROPN|NNS?|NNPS?|NNG)$", ADJECTIVE: r"^(ADJ|JJ[RS]?|VA(-[IR])?)$"}
_NOT = {KOREAN: "안 "}


@dataclass(frozen=True)
class Sentences:
    terms: Tokens
    kinds: np.ndarray
    """Each term's part of speech."""
    posts: np.ndarray
    """Each sentence's place in `texts`."""
    texts: pa.Array

    @classmethod
    def of(cls, tagged: pa.Table, lexicon: Lexicon, language: str) -> "Sentences":
        lemmas, tags = tokenise(tagged["lemmas"]), tokenise(tagged["tags"])
        codes, rows = lemmas.documents.codes, lemmas.documents.rows
        numbers = pc.list_flatten(tagged["sentences"]).to_numpy()
        opens = (np.diff(rows, prepend=-1) != 0) | (np.diff(numbers, prepend=-1) != 0)
        kinds = sum(
            kind * np.array(pc.match_substring_regex(tags.words, pattern), np.int8)
            for kind, pattern in _TAGS.items()
        )
        kinds = np.asarray(kinds)[tags.documents.codes]
        free = np.flatnonzero(free_codes(lemmas.words)[codes] >= 0)
        roles = lexicon.roles_of(lemmas.words)[codes[free]]
        negated = free[(kinds[free] == ADJECTIVE) & _is_negated(roles, np.cumsum(opens)[free])]
        turned = pc.binary_join_element_wise(
            _NOT.get(language, "not "), lemmas.words.take(codes[negated]), ""
        )
        words = pa.concat_arrays([lemmas.words, turned]).dictionary_encode()
        codes[negated] = len(lemmas.words) + np.arange(len(negated))
        offsets = np.append(np.flatnonzero(opens), len(codes))
        terms = Tokens(words.dictionary, Documents(np.array(words.indices)[codes], offsets))
        return cls(terms, kinds, rows[opens], tagged["text"].combine_chunks())


def polarities(words: list[str], lexicon: Lexicon, language: str) -> np.ndarray:
    terms = Posts.of(pa.array(words, pa.string()), language).terms
    return terms.documents.sums(lexicon.weigh(terms))


def _is_negated(roles: np.ndarray, sentences: np.ndarray) -> np.ndarray:
    """As in "not good", "not very good", and, with its endings left out, "좋지는 않다"."""

    def near(gap: int, *wanted: int) -> np.ndarray:
        return np.isin(np.roll(roles, -gap), wanted) & (np.roll(sentences, -gap) == sentences)

    before = near(-1, NEGATES_NEXT) | near(-2, NEGATES_NEXT) & near(-1, STRENGTHENS, WEAKENS)
    return before | near(1, NEGATES_LAST)
