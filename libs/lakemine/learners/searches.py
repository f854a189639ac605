"""Ways to search for the columns worth keeping."""

import heapq
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

import numpy as np
from scipy import special

from lakemine.learners.subsets import Ledger, LogitJudge, Subset

_PATIENCE = 2
_LONGEST_CORE = 10
_POPULATION, _GENERATIONS, _STALE_GENERATIONS = 40, 60, 10
_STALE_EXPANSIONS = 5
_BINS = 10


class _BudgetSpent(Exception):
    pass


@dataclass
class Hunt:
    """One search: its rules, and the subsets that it has looked at."""

    ledger: Ledger
    logit: LogitJudge
    keep: Subset
    most: int
    toll: float
    """The summed loss that a column must save to be worth its place."""
    budget: int
    seed: int = 0
    seen: dict[Subset, float] = field(default_factory=dict)
    finished: bool = False

    @cached_property
    def free(self) -> list[int]:
        return sorted(set(self.logit.sources.tolist()) - self.keep)

    def run(self, search: str) -> Subset:
        with suppress(_BudgetSpent):
            SEARCHES[search](self)
            self.finished = True
        fitting = [subset for subset in self.seen if 0 < len(subset) <= self.most]
        return min(fitting, key=self._rank, default=frozenset())

    def costs(self, subsets: Iterable[Subset]) -> list[float]:
        subsets = list(subsets)
        new = [subset for subset in dict.fromkeys(subsets) if subset not in self.seen]
        affordable = new[: self.budget - len(self.seen)]
        for subset, loss in zip(affordable, self.ledger(affordable), strict=True):
            self.seen[subset] = loss + self.toll * len(subset)
        if len(affordable) < len(new):
            raise _BudgetSpent
        return [self.seen[subset] for subset in subsets]

    def best(self, subsets: list[Subset]) -> Subset:
        self.costs(subsets)
        return min(subsets, key=self._rank)

    def _rank(self, subset: Subset) -> tuple[float, list[int]]:
        return self.seen[subset], sorted(subset)

    @cached_property
    def bins(self) -> np.ndarray:
        """Each column in ten steps of what it alone says of the outcome, and last the outcome."""
        logit, binned = self.logit, []
        for column in range(logit.sources.max() + 1):
            own = logit.design[:-1][logit.sources == column]
            values = (own @ (logit.labels - logit.labels.mean()) / (own**2).sum(1).clip(1)) @ own
            cuts = np.quantile(values, np.arange(1, _BINS) / _BINS, method="lower")
            binned.append(np.searchsorted(cuts, values) + np.searchsorted(cuts, values, "right"))
        return np.array([*binned, logit.labels], np.int16)

    def shared_information(self, first: int, second: int) -> tuple[float, float]:
        """Two columns' mutual information, beyond what chance gives, and their mean entropy."""
        size = 2 * _BINS
        joint = np.bincount(self.bins[first] * size + self.bins[second], None, size**2)
        margins = [joint.reshape(size, size).sum(axis) for axis in (0, 1)]
        entropy = sum(map(_entropy, margins))
        chance = np.prod([np.count_nonzero(m) - 1 for m in margins]) / (2 * joint.sum())
        return entropy - _entropy(joint) - chance, entropy / 2


def _entropy(counts: np.ndarray) -> float:
    """SciPy's own spends far longer checking its arguments than on so few bins."""
    return special.entr(counts / counts.sum()).sum()


def _forward(
    hunt: Hunt, floating: bool, start: Subset | None = None, among: list[int] | None = None
) -> None:
    """Adds the best column. A floating search then drops any whose loss sets a record."""
    current = start or hunt.keep
    records = {len(current): hunt.costs([current])[0]}
    while True:
        while floating and len(current - hunt.keep) > 1:
            smaller = hunt.best([current - {column} for column in current - hunt.keep])
            if hunt.seen[smaller] >= records.get(len(smaller), np.inf):  # A tie would loop.
                break
            current, records[len(smaller)] = smaller, hunt.seen[smaller]
        larger = [
            current | {c} for c in (hunt.free if among is None else among) if c not in current
        ]
        best_size = min(records, key=records.__getitem__)
        if not larger or len(current) >= min(hunt.most, best_size + _PATIENCE):
            return
        current = hunt.best(larger)
        records[len(current)] = min(hunt.seen[current], records.get(len(current), np.inf))


def _improved(hunt: Hunt) -> None:
    """Starts from the statistically strongest columns, and leaves out those that do harm."""
    information = np.array([hunt.shared_information(column, -1)[0] for column in hunt.free])
    order = np.argsort(-hunt.ledger.worker.group.from_first(information).round(9), kind="stable")
    ranked = [hunt.free[place] for place in order]
    core = hunt.keep
    for column in ranked[:_LONGEST_CORE]:
        if len(core) < hunt.most:
            core = hunt.best([core, core | {column}] if core else [frozenset([column])])
    costs = hunt.costs(core | {column} for column in hunt.free)
    harmless = hunt.costs([core])[0] + hunt.toll
    _forward(
        hunt, True, core, [c for c, cost in zip(hunt.free, costs, strict=True) if cost < harmless]
    )


def _backward(hunt: Hunt) -> None:
    current = hunt.best([hunt.keep | frozenset(hunt.free)])
    while current - hunt.keep:
        current = hunt.best([current - {column} for column in current - hunt.keep])


def _eliminate(hunt: Hunt) -> None:
    """Drops the columns that move a logit least, a twentieth at a time, and refits."""
    path = [hunt.keep | frozenset(hunt.free)]
    while left := sorted(path[-1] - hunt.keep):
        strengths = hunt.ledger.worker.group.from_first(hunt.logit.strengths(path[-1])).round(6)
        weakest = sorted(left, key=lambda c: (strengths[c], -c))[: max(len(left) // 20, 1)]
        path.append(path[-1] - set(weakest))
    hunt.costs(subset for subset in reversed(path) if len(subset) <= hunt.most)


def _evolve(hunt: Hunt) -> None:
    """Tournaments of two, uniform crossover and one mutation a child. The best two survive."""
    random, free = np.random.default_rng(hunt.seed), np.array(hunt.free, int)
    room, width = hunt.most - len(hunt.keep), max(len(free), 1)
    genes = random.random((_POPULATION, len(free))) < min(0.5, 10 / width)
    records = []
    for _ in range(_GENERATIONS):
        for child in genes:
            child[random.permutation(np.flatnonzero(child))[room:]] = False
        costs = hunt.costs(hunt.keep | frozenset(free[child].tolist()) for child in genes)
        records.append(min(costs))
        if records.count(records[-1]) > _STALE_GENERATIONS:
            return
        genes = genes[np.argsort(costs, kind="stable")]
        mothers, fathers = genes[random.integers(_POPULATION, size=(2, 2, _POPULATION - 2)).min(0)]
        children = np.where(random.random(mothers.shape) < 0.5, mothers, fathers)
        genes = np.vstack([genes[:2], children ^ (random.random(children.shape) < 1 / width)])


def _by_correlation(hunt: Hunt) -> None:
    """Hall's CFS: a best-first search for columns tied to the outcome and not to each other."""

    @cache
    def tie(first: int, second: int) -> float:
        information, entropy = hunt.shared_information(first, second)
        return max(information, 0) / entropy if entropy else 0.0

    def merit(subset: Subset) -> float:
        between = sum(tie(a, b) for a in subset for b in subset if a < b)
        return round(sum(tie(c, -1) for c in subset) / max(len(subset) + 2 * between, 1) ** 0.5, 9)

    best = (-merit(hunt.keep), len(hunt.keep), sorted(hunt.keep))
    waiting, met, stale = [best], {hunt.keep}, 0
    while waiting and stale < _STALE_EXPANSIONS:
        parent, stale = frozenset(heapq.heappop(waiting)[2]), stale + 1
        for child in {parent | {c} for c in hunt.free if len(parent) < hunt.most} - met:
            met.add(child)
            heapq.heappush(waiting, (-merit(child), len(child), sorted(child)))
        if waiting and waiting[0] < best:
            best, stale = waiting[0], 0
    chosen = np.isin(np.arange(len(hunt.bins)), best[2]).astype(np.int64)
    hunt.costs([frozenset(np.flatnonzero(hunt.ledger.worker.group.from_first(chosen)).tolist())])


SEARCHES: dict[str, Callable[[Hunt], None]] = {
    "improved-sffs": _improved,
    "sffs": partial(_forward, floating=True),
    "sfs": partial(_forward, floating=False),
    "sbs": _backward,
    "rfe": _eliminate,
    "genetic": _evolve,
    "cfs": _by_correlation,
}
