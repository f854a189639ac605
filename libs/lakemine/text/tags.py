"""Columns that give each text a set of labels or keywords, and scores for guesses at them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from lakemine.engine.collective import Group
from lakemine.engine.ids import Values
from lakemine.language.ngrams import word_hashes
from lakemine.language.stems import Words
from lakemine.language.terms import Hashed
from lakemine.language.tokens import Tokens, tokenise
from lakemine.language.vocabulary import bags


def folded(tags: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Tags are equal whatever their case."""
    lower = pc.utf8_normalize(pc.utf8_lower(tags), "NFKC")
    return word_hashes(lower), np.ones(len(tags), bool)


def read_tags(lists: Values, hashed: Hashed = folded) -> Words:
    """Each tag is one word, however many spaces it has. Blanks and repeats are dropped."""
    tokens = tokenise(lists)
    tags = pc.utf8_trim_whitespace(pc.replace_substring_regex(tokens.words, r"\s+", " "))
    hashes, is_tag = hashed(tags)
    is_tag &= np.array(pc.not_equal(tags, ""))
    documents = tokens.documents.recode(np.where(is_tag, np.arange(len(tags), dtype=np.int32), -1))
    return Words(Tokens(tags, documents), hashes)


def tag_counts(tags: Words) -> np.ndarray:
    """How many different tags each row has."""
    codes = np.unique(tags.hashes, return_inverse=True)[1].astype(np.int32)
    return np.diff(bags(tags.tokens.documents.recode(codes), len(codes)).indptr)


def ratios(right: np.ndarray, given: np.ndarray, true: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "precision": right / np.maximum(given, 1),
        "recall": right / np.maximum(true, 1),
        "f1": 2 * right / np.maximum(given + true, 1),
    }


def hits(guesses: Iterable[tuple[sparse.csr_array, sparse.csr_array]], group: Group) -> np.ndarray:
    """From blocks of (given, true): for each column, the right, the given and the true."""
    own = sum(
        np.array([m.sum(axis=0) for m in (given.sign() * true, given.sign(), true)], np.float64)
        for given, true in guesses
    )
    return group.sum(own)


def micro(counts: np.ndarray, true: float) -> dict[str, float]:
    """`true` also counts the tags that the model has never seen."""
    right, given, _ = counts.sum(axis=1)
    return {name: float(value) for name, value in ratios(right, given, np.array(true)).items()}


def always(columns: int, like: sparse.csr_array) -> sparse.csr_array:
    """The guess that gives every row the first columns, which are the commonest."""
    first = sparse.csr_array(np.arange(like.shape[1])[None] < columns, dtype=np.float32)
    return first[np.zeros(like.shape[0], int)]
