"""A model's firms, topics, industries and moves, as tables."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from lakemine.filings.learning import Learnt
from lakemine.filings.model import PeersModel
from lakemine.filings.similarity import Market
from lakemine.language.naming import name_lists
from lakemine.tracking.model import list_column

_TOP_WORDS, _TYPICAL_FIRMS = 15, 5


def firm_table(model: PeersModel) -> pa.Table:
    return pa.concat_tables(
        pa.table(
            {
                "firm": market.firms,
                "year": _years(market, len(market.firms)),
                "industry": industries.ids[industries.of_firms],
                "industry_name": industries.names.take(industries.of_firms),
                "topics": list_column(market.listed.mixes),
            }
        )
        for market, industries in zip(model.markets, model.industries, strict=True)
    )


def topic_table(model: PeersModel, learnt: list[Learnt]) -> pa.Table:
    tables = []
    for market, evidence in zip(model.markets, learnt, strict=True):
        shares = market.listed.mixes.T
        typical = np.argsort(-shares, axis=1, kind="stable")[:, :_TYPICAL_FIRMS]
        columns = {
            "year": _years(market, len(shares)),
            "topic": np.arange(len(shares), dtype=np.int32),
            "name": market.describer.topic_names,
            "share": shares.mean(axis=1, dtype=np.float64),
            "coherence": evidence.coherence,
            "terms": pa.array(market.describer.top_words(_TOP_WORDS), pa.list_(pa.string())),
            "typical_firms": name_lists(typical, market.firms),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def industry_table(model: PeersModel) -> pa.Table:
    tables = []
    for market, industries in zip(model.markets, model.industries, strict=True):
        places = np.arange(len(industries.ids))[:, None]
        distances = industries.distances(market.points()).T
        distances[industries.of_firms != places] = np.inf
        typical = np.argsort(distances, axis=1, kind="stable")[:, :_TYPICAL_FIRMS]
        typical[industries.of_firms[typical] != places] = -1
        columns = {
            "year": _years(market, len(places)),
            "industry": industries.ids,
            "name": industries.names,
            "firms": np.bincount(industries.of_firms),
            "typical_firms": name_lists(typical, market.firms),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def move_table(model: PeersModel) -> pa.Table:
    """`margin` is how much nearer the firm is to its new industry than to its old one."""
    schema = pa.schema(
        {"firm": model.markets[0].firms.type, "year": pa.int64()}
        | {"from_industry": pa.int64(), "from_name": pa.string()}
        | {"to_industry": pa.int64(), "to_name": pa.string(), "margin": pa.float64()}
    )
    tables = [schema.empty_table()]
    for (earlier, old), (market, new) in pairwise(
        zip(model.markets, model.industries, strict=True)
    ):
        before = np.append(old.of_firms, -1)[earlier.numbering.codes(market.firms)]
        rows = np.flatnonzero((before >= 0) & (old.ids[before] != new.ids[new.of_firms]))
        left, joined = before[rows], new.of_firms[rows]
        distances = np.sqrt(new.distances(market.points()[rows]))
        is_old = new.ids == old.ids[left, None]
        margins = (distances * is_old).sum(axis=1) - distances.min(axis=1)
        columns = [
            *(market.firms.take(rows), _years(market, len(rows))),
            *(old.ids[left], old.names.take(left), new.ids[joined], new.names.take(joined)),
            pa.array(margins, pa.float64(), mask=~is_old.any(axis=1)),
        ]
        tables.append(pa.table(columns, schema=schema))
    return pa.concat_tables(tables)


def _years(market: Market, rows: int) -> pa.Array:
    return pa.repeat(pa.scalar(market.year, pa.int64()), rows)
