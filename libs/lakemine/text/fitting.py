"""A worker's part in training the text classifier."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy import sparse, special

from lakemine.engine.blocks import Blocks
from lakemine.engine.kernels import even_ranges
from lakemine.engine.worker import Share, Worker
from lakemine.errors import DataError
from lakemine.language.naming import leading_terms
from lakemine.language.ngrams import MOST_FEATURES, fit_ngrams
from lakemine.language.sparse_logit import UNLABELLED, Problem, contrast, fit_sparse_logits, tally
from lakemine.language.stems import Words
from lakemine.language.terms import TermLimits, fit_terms
from lakemine.learners.calibration import fit_temperature
from lakemine.learners.folds import TEST, TRAIN, VALIDATION
from lakemine.learners.logit import Examples, Logit, summed_log_loss
from lakemine.learners.neighbours import one_each
from lakemine.text.classifier import Classifier, as_written, chosen_labels, features_of
from lakemine.text.corpus import Corpus, Reading, Rows, both, picked
from lakemine.text.model import Fitted
from lakemine.text.tags import folded, hits, micro, ratios, read_tags, tag_counts

MOST_LABELS = 1000
_FREEDOMS = (3, 12, 50, 200)
_WORTH_MORE_FREEDOM = 0.98
"""Of the log loss before: a freer logit takes many more passes."""
_THRESHOLDS = np.arange(0.2, 0.61, 0.05)
_ROUGHEST, _ROUGH, _FINE = 0.2, 0.1, 0.04
_TUNING_ROWS, _TUNING_LABELS = 30_000, 12
_MOST_WEIGHTS = 6_000_000
# Character n-grams cost some twenty times what words do, and add least where texts abound.
_CHARACTERS_UP_TO = 4_000_000
"""Tokens times margins."""
_BYTES_A_TOKEN = 300


@dataclass(frozen=True)
class _Examples:
    features: Blocks[sparse.csr_array]
    truth: list[sparse.csr_array]
    groups: list[slice]
    """The columns of the terms, and of any character n-grams."""

    def labels(self, label: int | None) -> list[np.ndarray]:
        """Each row's class, or whether it has this one of its several."""
        if label is None:
            return [truth.indices.astype(np.int8) for truth in self.truth]
        return [truth[:, [label]].toarray().ravel().astype(np.int8) for truth in self.truth]

    def problem(self, worker: Worker, label: int | None) -> Problem:
        """With freedoms under which a row's mean squared length is 1 in each group."""
        labels = self.labels(label)
        counts, squares = tally(worker, self.features, labels, self.kinds(label))
        rows, freedom = worker.group.total(sum(map(len, labels)))[0], np.zeros(len(squares))
        for span in self.groups:
            own = contrast(counts[span]) + 1e-3
            freedom[span] = own * rows / max(own @ squares[span], 1e-6)
        return Problem(labels, freedom)

    def kinds(self, label: int | None) -> int:
        return self.truth[0].shape[1] if label is None else 2

    def fit(self, worker: Worker, labels: list[int | None], freedom: float, gap: float) -> Logit:
        fitted = []
        for first in range(0, len(labels), worker.threads):
            problems = [self.problem(worker, n) for n in labels[first : first + worker.threads]]
            scaled = [replace(problem, freedom=problem.freedom * freedom) for problem in problems]
            fitted += fit_sparse_logits(worker, self.features, scaled, self.kinds(labels[0]), gap)
        return Logit(np.hstack([logit.weights for logit in fitted]))


def classify_share(
    worker: Worker,
    share: Share,
    reading: Reading,
    classes: pa.Array | None,
    characters: bool | None,
) -> tuple[Fitted, list[pa.Table]]:
    """`label` holds positions in `classes`, or where there are none, lists of names."""
    corpus, several = Corpus(worker, share, reading), classes is None
    learnt = corpus.in_folds(TRAIN, VALIDATION)
    classes, truth, true_counts = _truth(corpus, learnt, classes)
    labels: list[int | None] = list(range(len(classes))) if several else [None]
    margins = len(classes) if several or len(classes) > 2 else 1
    most = _MOST_WEIGHTS // margins
    corpus.reading = replace(
        reading, limits=replace(reading.limits, most=min(reading.limits.most, most))
    )
    terms, ngrams = corpus.fit_terms(corpus.enough_for_terms(learnt)), None
    tokens = corpus.tokens(learnt)
    if tokens * margins <= _CHARACTERS_UP_TO if characters is None else characters:
        parts = (as_written(texts) for _, texts, _ in _parts(corpus, learnt, truth, True))
        ngrams = fit_ngrams(parts, True, worker.group, min(most, MOST_FEATURES))
        ngrams = ngrams if len(ngrams.buckets) else None
    groups = [slice(len(terms))] + [slice(len(terms), None)] * (ngrams is not None)

    def examples(rows: Rows) -> _Examples:
        made = _Examples(worker.blocks(), [], groups)
        parts = _parts(corpus, rows, truth, ngrams is not None)
        for features, own in worker.mapped(
            lambda part: (features_of(part[0], part[1], terms, ngrams), part[2]), parts
        ):
            made.features.append(features)
            made.truth.append(own)
        return made

    tried = (corpus.sample(corpus.in_folds(fold), _TUNING_ROWS) for fold in (TRAIN, VALIDATION))
    freedom, factor, threshold, trials = _tune(worker, labels, *map(examples, tried))
    gap = _FINE * max(corpus.count(learnt) / _TUNING_ROWS, 1) ** 0.5  # Many rows need few passes.
    weights = examples(learnt).fit(worker, labels, freedom, min(gap, _ROUGHEST)).weights
    logit = Logit(weights * np.float32(factor))
    model = Classifier(reading.columns, reading.reader, terms, ngrams, classes, logit, threshold)
    held_out = both(corpus.in_folds(TEST), [own > 0 for own in true_counts])
    true = corpus.total(true_counts, held_out)
    sizes = worker.group.sum(sum(marks.sum(axis=0) for marks in picked(truth, learnt)))
    summary, metrics = _judge(corpus, model, examples(held_out), sizes, true)
    if seen := corpus.count(both(held_out, corpus.with_copies(learnt))):
        metrics["held_out_also_learnt"] = seen
    return Fitted(model, summary, metrics, trials), []


def _truth(
    corpus: Corpus, learnt: Rows, classes: pa.Array | None
) -> tuple[pa.Array, list[sparse.csr_array], list[np.ndarray]]:
    """The classes, each row's marks for them, and its count of labels, known or not."""
    if classes is not None:
        columns = [b.facts["label"].fill_null(UNLABELLED).to_numpy() for b in corpus.batches]
        truth = [one_each(own.astype(np.int32), len(classes)).pairs for own in columns]
        return classes, truth, [own != UNLABELLED for own in columns]
    tags = [read_tags(batch.facts["label"]) for batch in corpus.batches]
    known = [own.where(rows) for own, rows in zip(tags, learnt, strict=True)]
    found = fit_terms(known, folded, TermLimits(min_count=1), corpus.group)
    if not 2 <= len(found) <= MOST_LABELS:
        raise DataError(
            f"There must be from 2 to {MOST_LABELS} labels to learn, but there are {len(found)}. "
            "`text keywords` takes more."
        )
    return found.names, [found.counts(own).sign() for own in tags], list(map(tag_counts, tags))


def _parts(
    corpus: Corpus, rows: Rows, truth: list[sparse.csr_array], small: bool
) -> Iterator[tuple[Words, pa.ChunkedArray, sparse.csr_array]]:
    """Only `small` parts, which are for character n-grams, come with their texts."""
    for batch, marks, wanted in zip(corpus.batches, truth, rows, strict=True):
        offsets, places = batch.words.tokens.documents.offsets, np.arange(len(wanted))
        parts = small * int(offsets[-1] * _BYTES_A_TOKEN // corpus.worker.block_bytes) + 1
        for first, last in even_ranges(offsets, parts):
            own = wanted & (places >= first) & (places < last)
            yield batch.words.where(own), batch.facts["text"].filter(own & small), marks[own]


def _tune(
    worker: Worker, labels: list[int | None], training: _Examples, validation: _Examples
) -> tuple[float, float, float | None, pa.Table | None]:
    """The freedom, the factor on the margins and the threshold. Labels come commonest first."""
    labels, best, losses = labels[:_TUNING_LABELS], None, []
    rows = worker.group.total(sum(truth.shape[0] for truth in validation.truth))[0]
    if not rows:
        return _FREEDOMS[1], 1, None if labels[0] is None else 0.5, None
    for freedom in _FREEDOMS:
        logit = training.fit(worker, labels, freedom, _ROUGH)
        margins = [logit.margins(features) for features in validation.features]
        held = [
            Examples(block if label is None else block[:, [label]], own)
            for label in labels
            for block, own in zip(margins, validation.labels(label), strict=True)
        ]
        factor = fit_temperature(worker, held)
        loss = sum(summed_log_loss(block.features * factor, block.labels) for block in held)
        losses.append(worker.group.total(loss)[0] / rows)
        if best is not None and losses[-1] >= _WORTH_MORE_FREEDOM * losses[-2]:
            break
        best = freedom, factor, [special.expit(block * factor) for block in margins]
    assert best is not None
    trials = pa.table({"freedom": _FREEDOMS[: len(losses)], "log_loss": losses})
    if labels[0] is None:
        return best[0], best[1], None, trials
    truth = [own[:, : len(labels)] for own in validation.truth]

    def f1(threshold: float) -> float:
        given = (sparse.csr_array(chances >= threshold, dtype=np.float32) for chances in best[2])
        counts = hits(zip(given, truth, strict=True), worker.group)
        return micro(counts, counts[2].sum())["f1"]

    return best[0], best[1], float(max(_THRESHOLDS[::-1], key=f1)), trials


def _judge(
    corpus: Corpus, model: Classifier, test: _Examples, sizes: np.ndarray, true: float
) -> tuple[pa.Table, dict[str, float]]:
    loss = 0.0

    def guesses() -> Iterable[tuple[sparse.csr_array, sparse.csr_array]]:
        nonlocal loss
        for features, truth in zip(test.features, test.truth, strict=True):
            chances = model.chances(features)
            loss -= np.log(chances[truth.nonzero()].clip(1e-12)).sum()
            yield chosen_labels(chances, model.threshold), truth

    counts = hits(guesses(), corpus.group)
    rows, loss = corpus.group.total(sum(truth.shape[0] for truth in test.truth), loss)
    columns, places = np.arange(len(model.terms))[None], np.arange(len(sizes))[:, None]
    # A rare term may weigh the most, but a common one says more about the class.
    telling = model.towards(columns, places).clip(0) * np.log(model.terms.documents + 1)
    summary = {
        "class": model.classes,
        "texts": sizes.astype(np.int64),
        "held_out": counts[2].astype(np.int64),
    }
    summary |= {name: pa.array(v, mask=counts[2] == 0) for name, v in ratios(*counts).items()}
    summary["terms"] = leading_terms(sparse.csr_array(telling), model.terms, 8)
    if not rows:
        return pa.table(summary), {}
    commonest = np.arange(len(sizes)) == sizes.argmax()
    naive = np.array([counts[2] * commonest, rows * commonest, counts[2]])
    metrics, baseline = (_metrics(c, true, sizes, model.threshold) for c in (counts, naive))
    if model.threshold is None:
        metrics["log_loss"] = loss / rows
        baseline["log_loss"] = float(
            -counts[2] @ np.log((sizes + 0.5) / (sizes + 0.5).sum()) / rows
        )
    metrics |= {f"baseline_{name}": value for name, value in baseline.items()}
    return pa.table(summary), metrics | {"held_out_rows": int(rows)}


def _metrics(
    counts: np.ndarray, true: float, sizes: np.ndarray, threshold: float | None
) -> dict[str, float]:
    each, pooled = ratios(*counts), micro(counts, true)
    macro = {"macro_f1": float(each["f1"][counts[1:].any(axis=0)].mean()) if counts.any() else 0.0}
    if threshold is not None:
        return {"micro_f1": pooled.pop("f1")} | macro | pooled
    rarer = int(sizes[1] <= sizes[0])
    two = {name: float(values[rarer]) for name, values in each.items() if len(sizes) == 2}
    return {"accuracy": pooled["recall"]} | two | macro
