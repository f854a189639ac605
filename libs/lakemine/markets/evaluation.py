"""Whether a method is right more often than another, beyond chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lakemine.learners.significance import holm, paired_p_value
from lakemine.markets.choices import ALWAYS_UP, SIGNIFICANT


def leaderboard(daily: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Each method against "always up", and against the first.

    `daily` has, for each day, its `rows` and how many of them each method got right. Tickers move
    together, so a day is one observation however many rows it has.
    """

    def against(leader: str) -> pd.Series:
        others = [name for name in (*methods, ALWAYS_UP) if name != leader]
        if leader != ALWAYS_UP:
            others.remove(ALWAYS_UP)
        gaps = [(daily[name] - daily[leader]).to_numpy(float) for name in others]
        tests = [paired_p_value(gap) if len(gap) > 1 else 1.0 for gap in gaps]
        return pd.Series(holm(np.array(tests)), others, float)

    accuracy = daily[[*methods, ALWAYS_UP]].sum() / daily["rows"].sum()
    board = pd.DataFrame({"accuracy": accuracy}).assign(
        p_against_always_up=against(ALWAYS_UP), **{f"p_against_{methods[0]}": against(methods[0])}
    )
    better = (accuracy > accuracy[ALWAYS_UP]) & (board["p_against_always_up"] < SIGNIFICANT)
    return board.assign(beats_always_up=better).rename_axis("method").reset_index()
