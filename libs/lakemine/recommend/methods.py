"""The methods, the settings worth trying for each, and what a try costs.

Costs are estimates from the data's size, in seconds on one core. A clock would make the choice of
method differ from run to run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from lakemine.engine.worker import Worker
from lakemine.recommend import neighbourhoods as near
from lakemine.recommend.als import Als, default_strengths, fit_biased, fit_implicit
from lakemine.recommend.choices import Method, Objective
from lakemine.recommend.interactions import Rows
from lakemine.recommend.scorers import AnyScorer, Popularity

RATING_METHODS = ("auto", "biased-als", "popularity")
_MEAN_DAMPING = 10


@dataclass(frozen=True)
class Candidate:
    method: str
    settings: dict[str, Any]
    fit: Callable[..., AnyScorer]
    seconds: float
    """To fit it and to list items for every user."""

    def __call__(self, worker: Worker, rows: Rows, stage: str) -> AnyScorer:
        return self.fit(worker, rows, f"{stage}-{self}".replace(" ", "-"), **self.settings)

    def __str__(self) -> str:
        return " ".join(
            [self.method, *(f"{name}={value:.3g}" for name, value in self.settings.items())]
        )


def fit_popularity(worker: Worker, rows: Rows, name: str = "") -> Popularity:
    own = np.zeros(rows.items)
    for history in rows.blocks:
        own += np.bincount(history.values.indices, history.values.data, rows.items)
    # The last place is for an unknown item.
    counts, totals = np.append(rows.viewers, 0), np.append(worker.group.sum(own), 0)
    means = (totals + _MEAN_DAMPING * totals.sum() / max(counts.sum(), 1)) / (
        counts + _MEAN_DAMPING
    )
    return Popularity((rows.likers / rows.users).astype(np.float32), means.astype(np.float32))


def candidates(
    rows: Rows, objective: Objective, method: Method, als: Als, words: sparse.csr_array | None
) -> list[Candidate]:
    """The most promising first: one setting of each method, and then their variations."""
    users, items, likings = rows.users, rows.items, max(rows.likings, 1)
    related, eased = min(items, near.MOST_ITEMS), min(items, near.MOST_EASE_ITEMS)
    by_als = (likings * als.iterations * 7e-10 + users * items * 2e-11) * als.factors
    by_links = (
        min(rows.pairs, users * related**2) + 2 * related**2 + users * items + likings * 800
    ) * 1e-9
    by_voters = (
        by_links + (users * min(likings, near.MOST_VOTER_LIKINGS) * 0.1 + users**2 * 5) * 1e-9
    )
    alpha, penalty = default_strengths(users, items, likings)
    ridge = 30 * (likings / np.sqrt(users * items)) ** 0.6

    def graph(rank: int, smoothing: float) -> Candidate:
        seconds = by_links + rank * (
            likings * 1e-8 + related * rank * 1e-9 + users * related * 3e-11
        )
        fit = partial(near.fit_graph_filter, seed=als.seed)
        return Candidate("graph-filter", {"rank": rank, "smoothing": smoothing}, fit, seconds)

    implicit, biased = partial(fit_implicit, settings=als), partial(fit_biased, settings=als)
    wide = int(np.clip(min(users, items) // 40, 4, 256))
    by_method = {
        "als": [
            Candidate(
                "als",
                {"alpha": alpha * a, "regularisation": penalty * r, "growth": growth},
                implicit,
                by_als,
            )
            for a, r, growth in ((1, 1, 1), (1, 1.25, 0.5), (2, 2, 0.5), (0.5, 0.8, 0.5))
        ],
        "biased-als": [
            Candidate("biased-als", {"regularisation": rows.usual_entries**0.5 * r}, biased, by_als)
            for r in (1, 1.2, 0.8, 0.6, 1.5)
        ],
        "ease": [
            Candidate(
                "ease", {"regularisation": ridge * r}, near.fit_ease, by_links + eased**3 * 2e-11
            )
            for r in (1, 2.5, 0.4)
        ],
        "graph-filter": [
            graph(wide, 0.3),
            graph(wide, 0.1),
            graph(2 * wide, 0.3),
            graph(wide // 2, 0.7),
        ],
        "item-knn": [
            Candidate("item-knn", {"neighbours": k}, near.fit_item_knn, by_links) for k in (100, 20)
        ],
        "user-knn": [
            Candidate("user-knn", {"neighbours": k}, near.fit_user_knn, by_voters)
            for k in (50, 20, 35)
        ],
        "content": [],
        "popularity": [Candidate("popularity", {}, fit_popularity, 0)],
    }
    if words is not None:
        seconds = (2 * related**2 + users * (items + words.nnz)) * 1e-9
        by_method["content"] = [
            Candidate("content", {}, partial(near.fit_content, words=words), seconds)
        ]
    if method != "auto":
        return by_method[method]
    suitable = (
        RATING_METHODS[1:] if objective == "rating" else [m for m in by_method if m != "biased-als"]
    )
    ranked = [(place, c) for name in suitable for place, c in enumerate(by_method[name])]
    return [candidate for _, candidate in sorted(ranked, key=lambda pair: pair[0])]


def within_seconds(options: list[Candidate], seconds: float) -> list[Candidate]:
    """The first is always taken, and with any time at all so is popularity, which costs nothing."""
    taken = options[:1]
    for candidate in options[1:]:
        if seconds and (
            not candidate.seconds or sum(c.seconds for c in [*taken, candidate]) <= seconds
        ):
            taken.append(candidate)
    return taken
