"""Choosing a year's terms: those that some firms share, but not so many as to be boilerplate."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from lakemine.engine.collective import Group
from lakemine.filings.methods import Method
from lakemine.filings.terms import Terms
from lakemine.filings.words import BOILERPLATE, PLACES
from lakemine.language.tokens import Tokens
from lakemine.language.vocabulary import count_words
from lakemine.learners.sparse_rows import count_keys

_MOST_WORDS, _MOST_PAIRS = 40_000, 200_000
_FIRMS_SEARCHED_FOR_PAIRS = 3000
_FEW_FIRMS = 20
"""So few may well be one industry, whatever share of the input they are."""
_LEFT_OUT = sorted(ENGLISH_STOP_WORDS | PLACES | BOILERPLATE)
_TO_SINGULAR = (
    ("'s$", ""),
    ("(..)ies$", r"\1y"),
    ("(ss|x|ch|sh)es$", r"\1"),
    ("(..[^sui])s$", r"\1"),
)


def choose_terms(texts: Iterable[tuple[Tokens, np.ndarray]], method: Method, group: Group) -> Terms:
    """`texts` gives blocks with a hash for each row, and is read three times."""
    firms = group.total(sum(len(hashes) for _, hashes in texts))[0]
    terms = _words(count_words((tokens for tokens, _ in texts), group, once_a_document=True))
    pairs = terms.pairs if method.plain_words else _pairs(terms, texts, firms, group)
    terms = replace(terms, pairs=pairs, idf=np.ones(len(terms.words) + len(pairs), np.float32))
    size = len(terms.idf)
    own = (np.bincount(terms.counts(tokens).indices, minlength=size) for tokens, _ in texts)
    users = group.sum(sum(own, np.zeros(size)))
    useful = (users >= 2) & (users <= max(method.commonest_share * firms, _FEW_FIRMS))
    idf = np.where(useful, np.log((firms + 1) / np.maximum(users, 1)), 0)
    return replace(terms, idf=idf.astype(np.float32))


def _words(counted: pa.Table) -> Terms:
    """A word goes by its commonest spelling."""
    spelling = pc.field("value")
    bare = pc.replace_substring_regex(spelling, r"'s$", "")
    kept = counted.filter(pc.match_substring_regex(spelling, r"^\pL.") & ~bare.isin(_LEFT_OUT))
    spellings = stems = kept["value"].combine_chunks()
    for ending, singular in _TO_SINGULAR:
        stems = pc.replace_substring_regex(stems, ending, singular)
    codes = stems.dictionary_encode().indices.to_numpy()  # In order of first, so commonest, use.
    is_shared = np.bincount(codes, kept["count"].to_numpy()) >= 2
    words = np.flatnonzero(is_shared)[:_MOST_WORDS]
    rows = np.flatnonzero(np.isin(codes, words))
    _, first, word_of_spelling = np.unique(codes[rows], return_index=True, return_inverse=True)
    spellings, none = spellings.take(rows), np.empty(0, np.int64)
    return Terms(spellings, word_of_spelling, spellings.take(first), none, none)


def _pairs(
    terms: Terms, texts: Iterable[tuple[Tokens, np.ndarray]], firms: float, group: Group
) -> np.ndarray:
    """Sought in a sample of the firms, since most pairs occur once and counting them is costly."""
    step = max(math.ceil(firms / _FIRMS_SEARCHED_FOR_PAIRS), 1)

    def once_a_firm(tokens: Tokens, hashes: np.ndarray) -> np.ndarray:
        coded = terms.coded(tokens.take(np.flatnonzero(hashes % step == 0)))
        found = [terms.pairs_in(coded.codes[a:b]) for a, b in pairwise(coded.offsets)]
        return np.concatenate([terms.pairs, *found])

    pairs, counts = count_keys((once_a_firm(*block) for block in texts), group)
    pairs, counts = pairs[counts >= 2], counts[counts >= 2]
    return np.sort(pairs[np.lexsort((pairs.astype(str), -counts))[:_MOST_PAIRS]])
