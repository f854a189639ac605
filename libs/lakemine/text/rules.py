"""Association rules among keywords, by Apriori (Agrawal and Srikant, 1994).

Every worker has the same candidates, and counts them in its own texts.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError, SettingsError, require_positive
from lakemine.language.finder import Finder
from lakemine.language.naming import name_lists
from lakemine.language.terms import TermLimits, fit_terms
from lakemine.language.tokens import Documents
from lakemine.learners.sparse_rows import matrix_of, strongest
from lakemine.text.corpus import Corpus, Reading
from lakemine.text.model import NAMES, Fitted
from lakemine.text.tags import folded, read_tags

RULES = pa.schema(
    {"antecedent": NAMES, "consequent": pa.string(), "texts": pa.int64()}
    | dict.fromkeys(["support", "confidence", "lift"], pa.float64())
)
_SUPPORT, _FEWEST_TEXTS = 0.001, 5
_MOST_KEYWORDS, _MOST_CANDIDATES = 5000, 5_000_000
_SHOWN = 25


@dataclass(frozen=True)
class RuleLimits:
    min_support: float | None
    min_confidence: float
    min_lift: float
    max_size: int

    def __post_init__(self) -> None:
        require_positive(min_support=self.min_support)
        if self.max_size < 2 or max(self.min_support or 0, self.min_confidence) > 1:
            raise SettingsError("max_size must be 2 or more, and support and confidence at most 1.")


def rules_share(
    worker: Worker, share: Share, reading: Reading | None, per_text: int, limits: RuleLimits
) -> tuple[Fitted, Iterator[pa.Table]]:
    """With no `reading`, the column `label` lists the keywords."""
    names, baskets = _baskets(worker, share, reading, per_text)
    texts = int(worker.group.total(sum(basket.shape[0] for basket in baskets))[0])
    users = worker.group.sum(sum(np.bincount(b.indices, minlength=len(names)) for b in baskets))
    least = _least_texts(users, texts, limits.min_support)
    frequent = np.flatnonzero(users >= least)
    baskets = worker.blocks(basket[:, frequent].sorted_indices() for basket in baskets.drain())
    levels = [pd.DataFrame({0: np.arange(len(frequent)), "count": users[frequent]})]
    while len(levels) < limits.max_size and (len(levels[-1]) or len(levels) == 1):
        sets = (
            _pairs(worker, baskets, least)
            if len(levels) == 1
            else _larger(worker, baskets, levels[-1])
        )
        levels.append(sets[sets["count"] >= least])
    rules = pa.concat_tables(_rules(levels, names.take(frequent), texts, limits))
    support, lift = (rules[name].to_numpy() for name in ("support", "lift"))
    shown = rules.take(np.argsort(support / lift - support, kind="stable")[:_SHOWN])
    metrics = {
        "rules": rules.num_rows,
        "frequent_keywords": len(frequent),
        "frequent_sets": sum(map(len, levels)),
        "min_support": least / texts,
    }
    return Fitted(None, shown, metrics), worker.own_rows(rules)


def _baskets(
    worker: Worker, share: Share, reading: Reading | None, per_text: int
) -> tuple[pa.Array, Blocks[sparse.csr_array]]:
    if reading is None:
        tags = worker.blocks(read_tags(table["label"]) for table in share.drain())
        terms = fit_terms(tags, folded, TermLimits(min_count=1, most=1_000_000), worker.group)
        return terms.names, worker.blocks(terms.counts(own).sign() for own in tags.drain())
    corpus = Corpus(worker, share, reading)
    terms = corpus.fit_terms()
    best = (strongest(terms.vectors(batch.words), per_text) for batch in corpus.batches.drain())
    return terms.names, worker.blocks(matrix_of(own, len(terms)).sign() for own in best)


def _least_texts(users: np.ndarray, texts: int, support: float | None) -> int:
    enough = int(np.sort(users)[-_MOST_KEYWORDS - 1]) + 1 if len(users) > _MOST_KEYWORDS else 1
    if support is None:
        return max(math.ceil(_SUPPORT * texts), min(_FEWEST_TEXTS, max(texts // 20, 2)), enough)
    if (least := max(math.ceil(support * texts - 1e-9), 1)) < enough:
        raise DataError(
            f"Over {_MOST_KEYWORDS:,} keywords have that support. Raise --min-support to "
            f"{1.01 * enough / texts:.3g} or more."
        )
    return least


def _pairs(worker: Worker, baskets: Blocks[sparse.csr_array], least: int) -> pd.DataFrame:
    size = baskets[0].shape[1]
    worker.reserve(24 * size**2, "the pairs of keywords")
    together = np.zeros((size, size), np.int32)
    for basket in baskets:
        marks = basket.astype(np.int32)
        together += (marks.T.tocsr() @ marks).toarray()
    together = worker.group.sum(together)
    first, second = np.nonzero(np.triu(together >= least, 1))
    return pd.DataFrame({0: first, 1: second, "count": together[first, second]})


def _larger(worker: Worker, baskets: Blocks[sparse.csr_array], level: pd.DataFrame) -> pd.DataFrame:
    """Counts the sets with one more keyword, all of whose subsets are frequent."""
    known = level.drop(columns="count")
    size = known.shape[1]
    shared = list(range(size - 1))
    if (known.groupby(shared).size() ** 2).sum() > 2 * _MOST_CANDIDATES:
        raise DataError(
            f"Too many sets of {size + 1} keywords may be frequent. Raise --min-support, or lower "
            "--max-size."
        )
    sets = known.merge(known.rename(columns={size - 1: size}), on=shared)
    sets = sets[sets[size - 1] < sets[size]]
    for left_out in shared:
        sets = sets.merge(known.set_axis([n for n in range(size + 1) if n != left_out], axis=1))
    hashes = np.arange(baskets[0].shape[1], dtype=np.uint64)
    finder = Finder(hashes[sets.to_numpy().ravel()], np.arange(len(sets) + 1) * (size + 1))
    own = sum(finder.count_subsets(hashes, Documents(b.indices, b.indptr)) for b in baskets)
    return sets.assign(count=worker.group.sum(own))


def _rules(
    levels: list[pd.DataFrame], names: pa.Array, texts: int, limits: RuleLimits
) -> Iterator[pa.Table]:
    alone = levels[0]["count"].to_numpy() / texts
    for size, sets in enumerate(levels[1:], 2):
        for last in range(size):
            others = [n for n in range(size) if n != last]
            before = levels[size - 2].set_axis([*others, "before"], axis=1)
            rules = sets.merge(before, on=others).eval("confidence = count / before")
            rules["lift"] = rules["confidence"] / alone[rules[last]]
            is_sure = rules["confidence"] >= limits.min_confidence - 1e-12
            rules = rules[is_sure & (rules["lift"] >= limits.min_lift - 1e-12)]
            sides = name_lists(rules[others].to_numpy(), names), names.take(rules[last].to_numpy())
            figures = rules["count"], rules["count"] / texts, rules["confidence"], rules["lift"]
            yield pa.table([*sides, *(f.to_numpy() for f in figures)], RULES.names).cast(RULES)
