"""What the report of `filings peers` shows, all of the latest year."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F
from sklearn.manifold import TSNE

from lakemine.engine.frames import column, to_arrow
from lakemine.filings import summaries
from lakemine.filings.clustering import sector_names
from lakemine.filings.peers import Peers
from lakemine.reports.content import Bars, Chart, Line, Lines, Listing, Points
from lakemine.tables.columns import match_column

_FIRMS_MAPPED, _FIRMS_LISTED, _PEERS_LISTED = 800, 10_000, 10
_COLOURS, _MOVES_LISTED = 20, 30
_LABEL_ROOM = (0.25, 0.06)
"""The room that a label needs, as shares of the map's."""


def report(result: Peers, seed: int) -> tuple[list[Listing], list[Chart]]:
    model, market = result.model, result.model.markets[-1]
    of_year = "" if market.year is None else f" of {market.year}"
    names, by_size = _names(result), np.argsort(-market.sizes, kind="stable")

    def latest(table: pa.Table, order: str) -> list[dict[str, Any]]:
        rows = table.filter(pc.field("year") == market.year) if market.year else table
        return rows.sort_by([(order, "descending")]).to_pylist()

    def named(firms: Iterable[Any]) -> str:
        return "; ".join(names.get(firm) or str(firm) for firm in firms)

    topics = latest(summaries.topic_table(model, result.learnt), "share")
    firms = _peer_rows(result, by_size[:_FIRMS_LISTED])
    listings = [
        Listing(
            f"Peers of the {'largest' if model.size_column else 'first'} firms{of_year}",
            ["firm", "nearest peers"],
            [(named([row["firm"]]), named(row["peers"][:3])) for row in firms[:10]],
        ),
        Listing(
            f"Any firm's peers{of_year}",
            ["firm", "industry", "peers, with their similarity", "shared with the nearest"],
            [_look_up_row(row, names) for row in firms],
            look_up=True,
        ),
        Listing(
            f"Industries{of_year}",
            ["industry", "name", "firms", "typical firms"],
            [
                (row["industry"], row["name"], row["firms"], named(row["typical_firms"][:4]))
                for row in latest(summaries.industry_table(model), "firms")
            ],
        ),
        Listing(
            f"The clearest moves between industries{of_year.replace('of', 'in')}",
            ["firm", "from", "to", "margin"],
            [
                (named([row["firm"]]), row["from_name"], row["to_name"], row["margin"])
                for row in latest(summaries.move_table(model), "margin")[:_MOVES_LISTED]
            ],
        ),
        Listing(
            f"Topics{of_year}",
            ["topic", "share", "terms", "typical firms"],
            [
                (t["topic"], t["share"], ", ".join(t["terms"][:8]), named(t["typical_firms"][:3]))
                for t in topics
            ],
        ),
    ]
    largest = [t["name"] for t in topics[:15]], [t["share"] for t in topics[:15]]
    charts: list[Chart] = [
        *_map(result, by_size[:_FIRMS_MAPPED], names, of_year, seed),
        Bars(f"The largest topics{of_year}", *largest, "mean share of a text"),
        *_trials(result),
    ]
    return [listing for listing in listings if listing.rows], charts


def _names(result: Peers) -> dict[Any, str]:
    name = match_column(result.firms.columns, "name")
    if name is None:
        return {}
    latest = result.firms.where(F.col("year").eqNullSafe(F.lit(result.model.markets[-1].year)))
    table = to_arrow(latest.select("firm", column(name).cast("string")))
    return dict(zip(*table.to_pydict().values(), strict=True))


def _peer_rows(result: Peers, rows: np.ndarray) -> list[dict[str, Any]]:
    market, industries = result.model.markets[-1], result.model.industries[-1]
    firms, top = market.firms.take(rows), min(result.model.top, _PEERS_LISTED)
    peers = market.peers(market.listed.take(rows), market.sizes[rows], firms, top)
    columns = [firms, industries.names.take(industries.of_firms[rows]), *peers]
    names = ["firm", "industry", "peers", "similarities", "topics", "words"]
    return pa.table(columns, names).to_pylist()


def _look_up_row(row: dict[str, Any], names: dict[Any, str]) -> tuple[str, ...]:
    firm, pairs = row["firm"], zip(row["peers"], row["similarities"], strict=True)
    return (
        f"{names[firm]} ({firm})" if names.get(firm) else str(firm),
        row["industry"],
        "; ".join(f"{names.get(peer) or peer} {similarity:.2f}" for peer, similarity in pairs),
        "".join(row["words"][:1]),
    )


def _map(
    result: Peers, rows: np.ndarray, names: dict[Any, str], of_year: str, seed: int
) -> list[Points]:
    market, industries = result.model.markets[-1], result.model.industries[-1]
    points = market.points()[rows]
    if len(np.unique(points.round(3), axis=0)) < 5:
        return []
    layout = TSNE(perplexity=min(25, len(rows) / 4), max_iter=500, random_state=seed)
    places = layout.fit_transform(points)
    places = (places - places.min(axis=0)) / np.ptp(places, axis=0)
    labels, labelled = [""] * len(rows), np.empty((0, 2))
    for at, firm in enumerate(market.firms.take(rows).to_pylist()):  # The largest get the room.
        if not (np.abs(labelled - places[at]) < _LABEL_ROOM).all(axis=1).any():
            labels[at] = "".join(textwrap.wrap(names.get(firm) or str(firm), 22)[:1])
            labelled = np.vstack([labelled, places[at]])
    groups = sector_names(market, rows, min(len(industries.ids), _COLOURS)).to_pylist()
    which = "the" if len(rows) == len(market.firms) else f"{len(rows)} of the"
    x, y = places.T.tolist()
    return [Points(f"Map of {which} firms{of_year}: near means alike", x, y, groups, labels)]


def _trials(result: Peers) -> list[Lines]:
    trials = result.learnt[-1].trials
    counts = [trial.topics for trial in trials]
    measures = {"perplexity": "on validation firms; lower is better", "coherence": "NPMI"}
    return [
        Lines(
            f"{name.title()} by the number of topics",
            "topics",
            axis,
            [Line(name, counts, [getattr(trial, name) for trial in trials])],
        )
        for name, axis in measures.items()
        if trials
    ]
