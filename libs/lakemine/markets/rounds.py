"""Which days are learnt from and which judge: forward in time, or at random as in the paper."""

from itertools import pairwise

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.errors import DataError
from lakemine.learners.folds import LABEL, TEST, TRAIN, VALIDATION
from lakemine.learners.splits import VALIDATION_SHARE
from lakemine.markets.fitting import DAY, KNOWN, PLACE, TICKER, Round
from lakemine.markets.prices import NEXT_DAY


def walk_forward(
    days: DataFrame, calendar: pd.DataFrame, test: float, periods: int
) -> tuple[DataFrame, list[Round]]:
    """The last `test` of the calendar's days, in equal periods that each follow their training."""
    numbers = np.append(calendar["day"], calendar["day"].iloc[-1] + 1)
    starts = np.linspace((1 - test) * len(calendar), len(calendar), periods + 1).astype(int)
    if not np.diff(starts).all():
        raise DataError(f"{starts[-1] - starts[0]} days to test cannot make {periods} periods.")
    rounds = [
        Round(*numbers[[int(start * (1 - VALIDATION_SHARE)), start, end]].tolist())
        for start, end in pairwise(starts)
    ]
    return days.withColumns({PLACE: F.unix_date(DAY), KNOWN: F.unix_date(NEXT_DAY)}), rounds


def balanced_random(
    days: DataFrame, calendar: pd.DataFrame, test: float, seed: int
) -> tuple[DataFrame, list[Round]]:
    """As many rises as falls, with `test` of each held out."""
    rises = int(calendar["rises"].sum())
    counts = int(calendar["rows"].sum()) - rises, rises
    kept = min(counts)
    sizes = np.round(np.array([(1 - test) * (1 - VALIDATION_SHARE), 1 - test, 1]) * kept)
    draw = F.shiftrightunsigned(F.xxhash64(F.lit(seed), TICKER, DAY), 12)
    quantiles = [
        F.percentile_approx(
            F.when(F.col(LABEL) == label, draw),
            np.maximum((sizes - 0.5) / count, 0).tolist(),
            100_000,
        )
        for label, count in enumerate(counts)
    ]
    place = F.coalesce(
        *(
            F.when((F.col(LABEL) == label) & (draw <= cut), part)
            for label, cuts in enumerate(days.agg(*quantiles).collect()[0])
            for part, cut in zip((TRAIN, VALIDATION, TEST), cuts, strict=True)
        )
    )
    drawn = days.withColumns({PLACE: place, KNOWN: place}).where(F.col(PLACE).isNotNull())
    return drawn, [Round(VALIDATION, TEST, TEST + 1)]
