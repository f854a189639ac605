"""Several categories for a text, learnt from texts that have one each.

A text's score for a category is its mix of topics times a table of topics by categories.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.collective import Group
from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.language.lda import Lda, fit_lda
from lakemine.language.stems import Words
from lakemine.language.terms import TermLimits, fit_terms
from lakemine.language.topics import Topics
from lakemine.language.vocabulary import with_values
from lakemine.learners.folds import TEST, TRAIN, VALIDATION
from lakemine.learners.neighbours import Best, one_each
from lakemine.learners.sparse_rows import matrix_of
from lakemine.text.corpus import Corpus, Reading, Rows, both, picked, without
from lakemine.text.model import NAMES, SCORES, Fitted, WordsModel
from lakemine.text.tags import always, folded, hits, micro, read_tags, tag_counts
from lakemine.text.topics import for_lda, topic_terms

CATEGORIES = pa.schema({"prediction": pa.string(), "categories": NAMES, "scores": SCORES})
_MOST_CATEGORIES = 300
_THRESHOLDS = (0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4)
_UNTUNED = 0.2
_FOR_TOPICS, _FOR_TABLE, _VALIDATED, _TESTED = 200_000, 50_000, 2000, 50_000
_SMOOTHING = 0.2
"""Words a term that are added to each category's own, spread as in the whole corpus."""
_DOCUMENT_PRIOR = 0.05


@dataclass(frozen=True)
class Categorizer(WordsModel):
    topics: Topics
    table: np.ndarray
    """Topics by categories. Each row sums to 1."""
    categories: pa.Array
    threshold: float
    top: int

    @property
    def outputs(self) -> pa.Schema:
        return CATEGORIES

    def best(self, counts: sparse.csr_array, top: int) -> Best:
        """A text with no known term has none."""
        scores = self.topics.mixes(_damped(counts)) @ self.table
        scores[np.diff(counts.indptr) == 0] = -np.inf
        best = Best.empty(len(scores), top)
        best.offer(scores, one_each(np.full(len(scores), -1), scores.shape[1]))
        return best

    def answers(self, words: Words) -> list[Any]:
        best = self.best(self.terms.counts(words), self.top)
        first = self.categories.take(pa.array(best.columns[:, 0], mask=best.columns[:, 0] < 0))
        return [first, *_above(best, self.threshold, self.top).lists(self.categories)]


def _damped(counts: sparse.csr_array) -> sparse.csr_array:
    return with_values(counts, 1 + np.log(counts.data))


def _above(best: Best, threshold: float, top: int) -> Best:
    return Best(np.where(best.scores >= threshold, best.columns, -1)[:, :top], best.scores[:, :top])


def categories_share(
    worker: Worker,
    share: Share,
    reading: Reading,
    count: int | None,
    threshold: float | None,
    top: int,
    seed: int,
) -> tuple[Fitted, Iterator[pa.Table]]:
    """Texts with several categories are never learnt from. `answer` marks those to answer for."""
    corpus, group = Corpus(worker, share, reading), worker.group
    tags = [read_tags(batch.facts["label"]) for batch in corpus.batches]
    sizes = list(map(tag_counts, tags))
    single, several = [n == 1 for n in sizes], [n > 1 for n in sizes]
    learnt = both(corpus.in_folds(TRAIN, VALIDATION), single)
    known = [own.where(rows) for own, rows in zip(tags, learnt, strict=True)]
    categories = fit_terms(known, folded, TermLimits(min_count=1), group)
    if not 2 <= len(categories) <= _MOST_CATEGORIES:
        raise DataError(
            f"The texts with one category must have from 2 to {_MOST_CATEGORIES} categories among "
            f"them, but have {len(categories)}."
        )
    truth = [categories.counts(own).sign() for own in tags]
    terms = corpus.fit_terms(learnt)
    counts = corpus.counts(terms)
    damped = worker.blocks(map(_damped, counts))

    def pairs(rows: Rows, blocks: Any = counts) -> Iterator[tuple[sparse.csr_array, ...]]:
        return zip(picked(blocks, rows), picked(truth, rows), strict=True)

    lda = None
    if count is not None:
        sample = for_lda(corpus, damped, corpus.sample(learnt, _FOR_TOPICS))
        lda = fit_lda(worker, sample, len(terms), Lda(count, seed=seed))

    def fitted(rows: Rows) -> Categorizer:
        topics = lda or _topic_of_each(pairs(rows, damped), group)
        table = _table(topics, pairs(corpus.sample(rows, _FOR_TABLE), damped), group)
        return Categorizer(
            reading.columns, reading.reader, terms, topics, table, categories.names, _UNTUNED, top
        )

    if threshold is None:
        checked = corpus.sample(both(corpus.in_folds(VALIDATION), single), _VALIDATED)
        trial = fitted(without(learnt, corpus.with_copies(checked)))
        threshold = _threshold(trial, corpus.gather(counts, checked), corpus.gather(truth, checked))
        threshold = float(group.from_first(np.array([threshold]))[0])
    model = replace(fitted(learnt), threshold=threshold)

    metrics, comparison = {"categories": len(categories), "threshold": threshold}, None
    alone = corpus.sample(both(corpus.in_folds(TEST), single), _TESTED)
    if rows := corpus.count(alone):
        guessed = [(matrix_of(model.best(c, 1), t.shape[1]), t) for c, t in pairs(alone)]
        found = hits(guessed, group)
        metrics |= {
            "accuracy": float(found[0].sum() / rows),
            "baseline_accuracy": float(found[2, 0] / rows),
        }
    unseen = without(both(corpus.in_folds(TEST), several), corpus.with_copies(learnt))
    mixed = corpus.sample(unseen, _TESTED)
    if rows := corpus.count(mixed):
        scores, comparison = _judge(corpus, model, list(pairs(mixed)), corpus.total(sizes, mixed))
        metrics = scores | metrics | {"texts_with_several": rows}
    answers = (b.keyed(model.answers(b.words)).filter(b.facts["answer"]) for b in corpus.batches)
    return Fitted(model, _summary(model), metrics, comparison), answers


def _topic_of_each(blocks: Iterable[Any], group: Group) -> Topics:
    """LDA spends its topics on the large categories, and leaves the small ones none."""
    words = group.sum(sum((truth.T.tocsr() @ counts).toarray() for counts, truth in blocks))
    overall = words.sum(axis=0)
    words += _SMOOTHING * (overall + 0.1) / (overall.mean() + 0.1)
    chances = (words / words.sum(axis=1, keepdims=True)).T
    return Topics(np.ascontiguousarray(chances, np.float32), _DOCUMENT_PRIOR)


def _table(topics: Topics, blocks: Iterable[Any], group: Group) -> np.ndarray:
    """Every category weighs nearly the same, or else the commonest would own every topic."""
    sums = group.sum(sum(topics.mixes(counts).T @ truth for counts, truth in blocks))
    table = sums / (sums.sum(axis=0) + 2) + 1e-9
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


def _threshold(model: Categorizer, counts: sparse.csr_array, truth: sparse.csr_array) -> float:
    """The best on held-out texts, alone and joined in pairs, as none has two categories."""
    others, top = np.roll(np.arange(counts.shape[0]), 1), max(model.top, 2)
    best = model.best(sparse.vstack([counts, counts + counts[others]], "csr"), top)
    truth = sparse.vstack([truth, truth + truth[others]], "csr").sign()

    def f1(threshold: float) -> float:
        found = hits([(matrix_of(_above(best, threshold, top), truth.shape[1]), truth)], Group())
        return micro(found, truth.sum())["f1"]

    return max([_UNTUNED, *_THRESHOLDS], key=f1)


def _judge(
    corpus: Corpus, model: Categorizer, test: list[Any], true: float
) -> tuple[dict[str, float], pa.Table]:
    ranked = [(model.best(counts, max(model.top, 3)), truth) for counts, truth in test]
    rules = {"at_1": (0.0, 1), "at_3": (0.0, 3), "at_threshold": (model.threshold, model.top)}
    metrics: dict[str, float] = {}
    rows = []
    for name, (threshold, top) in rules.items():
        given = ((matrix_of(_above(b, threshold, top), t.shape[1]), t) for b, t in ranked)
        naive = ((always(top, truth), truth) for _, truth in ranked)
        own, baseline = (micro(hits(guesses, corpus.group), true) for guesses in (given, naive))
        metrics |= {f"{key}_{name}": value for key, value in own.items()}
        metrics |= {f"baseline_{key}_{name}": value for key, value in baseline.items()}
        rows.append({"categories": "above the threshold" if threshold else f"top {top}"} | own)
    return metrics, pa.Table.from_pylist(rows)


def _summary(model: Categorizer) -> pa.Table:
    topics, categories = np.nonzero(model.table >= 0.01)
    table = {
        "topic": (topics + 1).astype(np.int32),
        "category": model.categories.take(categories),
        "share": model.table[topics, categories],
        "terms": topic_terms(model.topics, model.terms, 8).take(topics),
    }
    return pa.table(table).sort_by([("topic", "ascending"), ("share", "descending")])
