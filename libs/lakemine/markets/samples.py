"""Generated prices."""

import numpy as np
import pandas as pd
from scipy import signal


def prices(days: int = 750, tickers: int = 3, echo: float = 0.5, seed: int = 0) -> pd.DataFrame:
    """Each return repeats `echo` of the one before. At 0, as in real markets, none can be told."""
    random, shape = np.random.default_rng(seed), (tickers, days)
    returns = signal.lfilter([1], [1, -echo], random.normal(0, 0.01, shape))
    close = random.uniform(20, 200, (tickers, 1)) * np.exp(returns.cumsum(axis=1))
    before = close / np.exp(returns)
    above, below = 1 + random.exponential(0.003, (2, *shape))
    return pd.DataFrame(
        {
            "ticker": np.repeat([f"T{number:04d}" for number in range(tickers)], days),
            "date": np.tile(pd.bdate_range("2015-01-01", periods=days).strftime("%F"), tickers),
            "high": (np.maximum(close, before) * above).ravel(),
            "low": (np.minimum(close, before) / below).ravel(),
            "close": close.ravel(),
        }
    )
