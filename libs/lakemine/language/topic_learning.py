"""How many topics to have, and how good they are, on rows dealt into folds."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lakemine.engine.worker import Worker
from lakemine.language.lda import Lda, fit_lda
from lakemine.language.topic_count import Trial, best_trial, coherence, completion
from lakemine.language.topics import Topics
from lakemine.learners.folds import TEST, TRAIN, VALIDATION

Rows = Callable[..., Iterable[tuple[sparse.csr_array, np.ndarray]]]
"""Given folds, the blocks of their word counts, with a hash for each row."""


@dataclass(frozen=True)
class Learnt:
    trials: list[Trial]
    """Empty where the number of topics was given."""
    coherence: np.ndarray
    held_out_words: float
    likelihood: float
    baseline_likelihood: float
    """Under the words' frequencies."""


def choose_count(
    worker: Worker, rows: Rows, words: int, counts: Sequence[int], settings: Lda, name: str
) -> tuple[int, list[Trial]]:
    """The middle one of `counts`, where there are too few rows to validate on."""
    trials, group = [], worker.group
    if len(counts) > 1 and group.total(sum(len(hashes) for _, hashes in rows(TRAIN)))[0]:
        for count in counts:
            tried = replace(settings, topics=count)
            topics = fit_lda(worker, rows(TRAIN), words, tried, f"{name}-{count}")
            hidden, likelihood = completion(topics, _counts(rows, VALIDATION), settings.seed, group)
            coherent = float(coherence(topics, _counts(rows, TRAIN, VALIDATION), group).mean())
            trials += [Trial(count, math.exp(-likelihood / hidden), coherent)] if hidden else []
    return best_trial(trials).topics if trials else counts[len(counts) // 2], trials


def judge_topics(
    worker: Worker, rows: Rows, topics: Topics, trials: list[Trial], prior: np.ndarray, seed: int
) -> Learnt:
    """`prior` is added to each word's count for the baseline."""
    own = sum(words.sum(axis=0) for words in _counts(rows, TRAIN, VALIDATION))
    frequencies = worker.group.sum(own) + prior + 1e-9
    one_topic = Topics((frequencies / frequencies.sum()).astype(np.float32)[:, None], 1.0)
    held_out = worker.blocks(_counts(rows, TEST))
    scores = completion(topics, held_out, seed, worker.group)
    baseline = completion(one_topic, held_out, seed, worker.group)[1]
    coherent = coherence(topics, _counts(rows, TRAIN, VALIDATION), worker.group)
    return Learnt(trials, coherent, *scores, baseline)


def _counts(rows: Rows, *folds: int) -> Iterable[sparse.csr_array]:
    return (counts for counts, _ in rows(*folds))
