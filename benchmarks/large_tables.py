"""Seeded tables of about `rows` rows, made a column at a time. Ids are strings, and skewed."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import inputs
from lakemine.apps import samples as apps
from lakemine.forest.spectral import BANDS
from lakemine.markets import samples as markets

_PEERS = 20
_TRADES = 40


def ids(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "-")


def skewed(random, size, shape):
    """Numbers below `size`, by a power law: the first thousandth of them get a tenth of draws."""
    return (max(size, 1) * random.random(shape) ** 3).astype(np.int64)


def chosen(random, names, rows):
    return pa.array(names).take(random.integers(len(names), size=rows))


def links(random, rows):
    edges, _ = inputs.edges(random, rows / 10_000_000)
    return {"source": ids("page", edges["src"]), "target": ids("page", edges["dst"])}


def clicks(random, rows):
    visits = rows // 5 + 1
    visit = np.sort(random.integers(visits, size=rows))
    start = 1_700_000_000 + random.integers(90 * 86_400, size=visits)
    return {
        "visitor": ids("visitor", skewed(random, visits // 2, visits)[visit]),
        "page": ids("page", skewed(random, 5000, rows)),
        "time": start[visit] + random.integers(900, size=rows),
    }


def ratings(random, rows):
    pairs, _ = inputs.ratings(random, rows / 5_800_000)
    user, film = (column.to_numpy() for column in pairs.columns)
    stars = np.where(film % 8 == user % 8, 4, 3) + random.integers(-1, 2, len(user)) - film % 2
    return {"user": ids("user", user), "film": ids("film", film), "stars": stars}


def campaign(random, rows):
    age, purchases = random.integers(18, 85, rows), random.poisson(1.2, rows)
    wealth, branch = random.standard_normal(rows), skewed(random, 500, rows)
    scores = random.standard_normal((8, rows)).round(2)
    margin = 0.6 * wealth + 0.5 * purchases + ((age - 50) / 25) ** 2 + 0.4 * (branch % 3) - 3.9
    responded = random.logistic(size=rows) < margin + 0.5 * scores[0] * scores[1]
    return {
        "customer": ids("customer", np.arange(rows)),
        "age": age,
        "balance": pa.array(np.exp(7 + wealth).round(2), mask=random.random(rows) < 0.03),
        "purchases": purchases,
        "branch": ids("branch", branch),
        "channel": chosen(random, ["email", "phone", "post"], rows),
        **{f"score_{number}": score for number, score in enumerate(scores)},
        "responded": pc.if_else(responded, "yes", "no"),
    }


def sales(random, rows):
    buyer = skewed(random, rows // 8, rows)
    amount = random.lognormal(3.5, 0.7, rows)[buyer] * random.lognormal(0, 0.3, rows)
    day = np.datetime64("2023-01-01") + random.integers(731, size=rows)
    return {"customer": ids("customer", buyer), "day": day, "amount": amount.round(2)}


def _firms(rows):
    """How many firms have `rows` peers. Firm f is in the trade f % _TRADES."""
    return max(rows // (_PEERS * _TRADES), 1) * _TRADES


def peers(random, rows):
    """Most of a firm's peers are in its own trade."""
    count = _firms(rows)
    firm, rank = np.repeat(np.arange(count), _PEERS), np.tile(np.arange(1, _PEERS + 1), count)
    step = _TRADES if count > _PEERS * _TRADES else 1
    peer = (firm + step * rank) % count
    return {
        "firm": ids("firm", firm),
        "year": np.full(len(firm), 2023),
        "peer": ids("firm", peer),
        "rank": rank,
    }


def returns(random, rows):
    firm, month = np.divmod(np.arange(_firms(rows) * 12), 12)
    shared = random.normal(0, 0.05, (_TRADES, 12))[firm % _TRADES, month]
    ret = random.normal(shared, 0.1).round(4)
    return {"firm": ids("firm", firm), "month": 202401 + month, "ret": ret}


def codes(random, rows):
    firm = np.arange(_firms(rows))
    return {"firm": ids("firm", firm), "sic": 2000 + 100 * (firm % _TRADES)}


def prices(random, rows):
    """A few tickers have long histories, and most have short ones."""
    tickers = max(rows // 800, 1)
    table = markets.prices(2000, tickers)
    days = 400 + skewed(random, 1600, tickers)
    return table[np.tile(np.arange(2000), tickers) >= np.repeat(2000 - days, 2000)].round(2)


def charts(random, rows):
    """Every app has a row a day."""
    return apps.charts(364, max(rows // (364 * len(apps.CURVES)), 5))


def ranks(random, rows):
    day = np.datetime64("2012-01-01") + np.arange(rows) * 364 // rows
    return {"date": day, "rank": 1 + skewed(random, 200, rows)}


# What stored models are asked, where that is not a job's input.


def needs(random, rows):
    return {"must": pc.binary_join_element_wise("age >", chosen(random, ["40", "80"], rows), " ")}


def habits(random, rows):
    frequency, mean = 1 + random.poisson(3, rows), random.lognormal(3.5, 0.7, rows)
    recency, age = random.integers(1, 250, (2, rows))
    return {
        "recency": recency,
        "frequency": frequency,
        "monetary": frequency * mean,
        "mean_purchase": mean,
        "tenure": recency + age,
        "spent_lately": mean * (recency < 90),
    }


def histories(random, rows):
    closes = 100 * np.exp(random.normal(0, 0.01, (rows, 30)).cumsum(axis=1))
    return {"recent_close": pa.ListArray.from_arrays(np.arange(rows + 1) * 30, closes.ravel())}


def pixels(random, rows):
    terrain = {"elevation": 600, "slope": 20, "northness": 0.3, "eastness": 0.3, "prominence": 1}
    tops = dict.fromkeys(BANDS, 0.3) | terrain
    return {name: random.uniform(0, top, rows) for name, top in tops.items()}
