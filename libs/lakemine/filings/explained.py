"""How much of the differences between firms their peers explain, with bootstrap intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from lakemine.errors import DataError

PEERS = "peers"
_DRAWS = 1000
_CLIP = (1, 99)
FEWEST_FIRMS = 5


@dataclass(frozen=True)
class Sample:
    """The firms that take part in one year, and what each scheme expects of them."""

    year: int | None
    """Of the texts."""
    values: pd.DataFrame
    """Firms by periods, clipped."""
    expected: dict[str, np.ndarray]
    """The mean of each firm's companions, or of all firms where a scheme gives it none."""
    mean_peers: float


def make_sample(
    year: int | None, values: pd.DataFrame, peers: pd.DataFrame, codes: pd.DataFrame, top: int
) -> Sample | None:
    """`values` is firms by periods, and `codes` firms by schemes. None if too few take part."""
    values = values.dropna(axis=1, how="all").dropna().sort_index()
    values = values[values.index.isin(codes.dropna().index) & values.index.isin(peers["firm"])]
    if len(values) < FEWEST_FIRMS or values.empty:
        return None
    values = values.clip(*np.percentile(values, _CLIP, axis=0), axis=1)
    rows, columns = (values.index.get_indexer(peers[side]) for side in ("firm", "peer"))
    usable = peers.assign(row=rows, column=columns)[
        (rows >= 0) & (columns >= 0) & (rows != columns)
    ]
    nearest = usable.sort_values(["rank", "column"]).groupby("row").head(top)
    entries = np.ones(len(nearest)), (nearest["row"], nearest["column"])
    chosen = sparse.csr_array(entries, shape=(len(values),) * 2)

    def mean(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return np.where(counts > 0, totals / np.maximum(counts, 1), values.mean().to_numpy())

    expected = {PEERS: mean(chosen @ values.to_numpy(), chosen.sum(axis=1)[:, None])}
    for scheme, code in codes.loc[values.index].items():
        groups = values.groupby(code)
        others = groups.transform("sum") - values, groups.transform("count") - 1
        expected[str(scheme)] = mean(*(part.to_numpy() for part in others))
    return Sample(year, values, expected, len(nearest) / len(values))


def r_squared(
    values: np.ndarray, expected: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The squared correlation across firms in each period, for each row of firms' weights."""
    weights = np.ones((1, len(values))) if weights is None else weights
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)
    x, y = (side - values.mean(axis=0) for side in (values, expected))
    mean_x, mean_y = weights @ x, weights @ y
    spreads = (weights @ x**2 - mean_x**2) * (weights @ y**2 - mean_y**2)
    # The mean of the others falls as a firm's own value rises, so one code for all would score 1.
    covariance = np.maximum(weights @ (x * y) - mean_x * mean_y, 0)
    return np.divide(covariance**2, spreads, np.zeros_like(spreads), where=spreads > 1e-30)


def period_scores(samples: list[Sample]) -> pd.DataFrame:
    rows = [
        (sample.year, period, scheme, score, len(expected))
        for sample in samples
        for scheme, expected in sample.expected.items()
        for period, score in zip(
            sample.values, r_squared(sample.values.to_numpy(), expected)[0], strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["year", "period", "scheme", "r2", "firms"])


def overall_scores(samples: list[Sample], seed: int) -> pd.DataFrame:
    """Draws both firms and periods, and the same ones for every scheme, so leads are paired."""
    if not any(sample.mean_peers for sample in samples):
        raise DataError("No firm that takes part has a peer that does.")
    random = np.random.default_rng(seed)
    firms = pd.Index(np.unique(np.concatenate([sample.values.index for sample in samples])))
    firm_weights = _draw(random, len(firms))
    period_weights = _draw(random, sum(sample.values.shape[1] for sample in samples))
    drawn = {}
    for scheme in samples[0].expected:
        scores = [
            r_squared(
                sample.values.to_numpy(),
                sample.expected[scheme],
                firm_weights[:, firms.get_indexer(sample.values.index)],
            )
            for sample in samples
        ]
        drawn[scheme] = np.average(np.hstack(scores), axis=1, weights=period_weights)
    by_scheme = period_scores(samples).groupby("scheme")
    means, counts = by_scheme["r2"].mean(), by_scheme["firms"].mean()
    rows = [
        (
            *(scheme, means[scheme], *_interval(scores)),
            *(means[PEERS] - means[scheme], *_interval(drawn[PEERS] - scores)),
            round(counts[scheme]),
        )
        for scheme, scores in drawn.items()
    ]
    names = ["scheme", "r2", "low", "high", "peers_lead", "lead_low", "lead_high", "firms"]
    return pd.DataFrame(rows, columns=names)


def _draw(random: np.random.Generator, count: int) -> np.ndarray:
    return random.multinomial(count, np.full(count, 1 / count), _DRAWS)


def _interval(scores: np.ndarray) -> list[float]:
    return np.percentile(scores, [2.5, 97.5]).tolist()
