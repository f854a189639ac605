"""Assigned keywords against the true ones, apart for those that the text contains and the rest."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from lakemine.engine.collective import Group
from lakemine.language.finder import Finder
from lakemine.language.stems import Reader, Words
from lakemine.language.terms import LONGEST, TermLimits, count_terms, fit_terms
from lakemine.learners.folds import TRAIN, VALIDATION
from lakemine.learners.sparse_rows import strongest
from lakemine.text.corpus import Corpus, Rows
from lakemine.text.tags import ratios

if TYPE_CHECKING:
    from lakemine.text.keywords import KeywordModel

METHODS = (
    "this model (IVSM)",
    "IVSM by cosine alone",
    "commonest keywords",
    "own words, by TF-IDF",
)
_KINDS = ("", "present_", "absent_")
_COUNTED_FOR_IDF = 20_000


def stemmed(reader: Reader, keywords: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Keywords are equal where their words' stems are."""
    phrases = reader.read(keywords).as_phrases()
    return phrases.hashes(), np.diff(phrases.offsets) > 0


def compare(
    corpus: Corpus, tested: Rows, tags: list[Words], model: "KeywordModel", cosine: "KeywordModel"
) -> tuple[dict[str, float], pa.Table | None]:
    """Pooled over the texts. A true keyword counts even if no training text had it."""
    if not (rows := corpus.count(tested)):
        return {}, None
    blocks, top = list(corpus.words(tested)), model.top
    limits = TermLimits(LONGEST, min_count=1, most=1_000_000)
    found = fit_terms(blocks, model.reader.hashed, limits, corpus.group)
    others = corpus.words(corpus.sample(corpus.in_folds(TRAIN, VALIDATION), _COUNTED_FOR_IDF))
    candidates = count_terms(found.names, found.finder, [*blocks, *others], corpus.group, limits)
    counts = np.zeros((len(METHODS), 3, len(_KINDS)))
    for words, own in zip(blocks, tags, strict=True):
        truth = np.unique(_pairs(own.tokens.documents.rows, own.hashes[own.tokens.documents.codes]))
        true_phrases = model.reader.read(own.tokens.words).as_phrases()
        finders = true_phrases, model.phrases, candidates.finder
        present = np.concatenate([_occurrences(finder, words) for finder in finders])
        extracted = candidates.counts(words)
        extracted.data *= candidates.idf[extracted.indices]
        commonest = np.tile(np.arange(min(top, len(model.keywords))), (len(words), 1))
        guesses = [m.best(words).columns for m in (model, cosine)] + [commonest]
        given = [_given(columns, model.phrases) for columns in guesses]
        given.append(_given(strongest(extracted, top).columns, candidates.finder))
        for sums, keys in zip(counts, given, strict=True):
            sums += [_by_kind(k, present) for k in (keys[np.isin(keys, truth)], keys, truth)]
    counts[:, 1, 0] = sum(map(len, blocks)) * top  # A place left empty counts as wrong.
    return _scores(counts, corpus.group, top, rows)


def _scores(
    counts: np.ndarray, group: Group, top: int, rows: int
) -> tuple[dict[str, float], pa.Table]:
    counts = group.sum(counts)
    scores = ratios(*counts.swapaxes(0, 1))
    columns = {
        kind + name: values[:, place]
        for place, kind in enumerate(_KINDS)
        for name, values in scores.items()
        if name != "f1" or not kind
    }
    metrics = {
        f"{prefix}{name}_at_{top}": float(values[method])
        for name, values in columns.items()
        for prefix, method in (("", 0), ("baseline_", 2))
    }
    metrics |= {"share_absent": float(counts[0, 2, 2] / counts[0, 2, 0]), "held_out_rows": rows}
    return metrics, pa.table({"method": METHODS} | columns)


def _pairs(rows: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """One number for each (text, keyword)."""
    return hashes + rows.astype(np.uint64)


def _occurrences(phrases: Finder, words: Words) -> np.ndarray:
    found = phrases.runs(words.hashes, words.tokens.documents)
    return _pairs(found.rows, phrases.hashes()[found.codes])


def _given(columns: np.ndarray, phrases: Finder) -> np.ndarray:
    return _pairs(np.nonzero(columns >= 0)[0], phrases.hashes()[columns[columns >= 0]])


def _by_kind(keys: np.ndarray, present: np.ndarray) -> list[int]:
    inside = int(pd.Series(keys).isin(present).sum())
    return [len(keys), inside, len(keys) - inside]
