"""The model of tomorrow's direction, as it is stored and served."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from lakemine.errors import DataError
from lakemine.learners.encoding import Encoder
from lakemine.learners.linear import Linear
from lakemine.learners.networks import Network
from lakemine.learners.svm import SupportVectors
from lakemine.markets.drawing import draw_charts
from lakemine.markets.indicators import DAYS, HISTORY, indicators
from lakemine.tracking.model import Model, numbers_of, required

RECENT = ("recent_high", "recent_low", "recent_close")
"""Lists of a row's own prices and those of the days before it, oldest first."""
UP, DOWN = "up", "down"


@dataclass(frozen=True)
class ChartNetwork(Network):
    def layers(self, encoder: Encoder) -> Any:
        from lakemine.markets.layers import ChartReader

        return ChartReader()


@dataclass(frozen=True)
class DirectionModel(Model):
    """A row with too short a history, or a close that is missing or not above 0, has no answer."""

    encoder: Encoder
    predictor: ChartNetwork | Network | Linear | SupportVectors

    @property
    def inputs(self) -> pa.Schema:
        prices = pa.list_(pa.float64())
        return pa.schema([*((name, prices) for name in RECENT[:2]), required(RECENT[2], prices)])

    @property
    def outputs(self) -> pa.Schema:
        return pa.schema({"prediction": pa.string(), "probability": pa.float64()})

    @property
    def packages(self) -> list[str]:
        return self.predictor.packages

    def chances(self, features: np.ndarray) -> np.ndarray:
        """Of a rise."""
        margins = self.predictor.margins(codes_of(features, self.encoder), self.encoder)
        return special.expit(margins[:, 0].astype(np.float64))

    def charts(self, table: pa.Table) -> np.ndarray:
        """What the network sees of each row that has an answer."""
        scores = self.encoder.dense(codes_of(features_of(table)[0], self.encoder))
        return draw_charts(scores.reshape(len(scores), len(self.encoder.numbers) // DAYS, DAYS))

    def _predict(self, table: pa.Table) -> list[Any]:
        features, whole = features_of(table)
        chances = np.zeros(len(whole))
        chances[whole] = self.chances(features)
        directions = np.where(chances > 0.5, UP, DOWN)
        return [pa.array(directions, mask=~whole), pa.array(chances, mask=~whole)]


def features_of(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Each indicator's five days, for the rows with a whole history, and which rows those are."""
    high, low, close = (_latest(table[name], name) for name in RECENT)
    whole = close.min(axis=1) > 0
    # The close stands in for a missing high or low, which some exports give as 0.
    high, low = np.fmax(high, close), np.fmin(np.where(low > 0, low, np.nan), close)
    values = indicators(high[whole], low[whole], close[whole]).astype(np.float32)
    return values.reshape(len(values), values.shape[1] * DAYS), whole


def codes_of(features: np.ndarray, encoder: Encoder) -> np.ndarray:
    return (features - encoder.means).astype(np.float32)


def _latest(lists: pa.ChunkedArray, name: str) -> np.ndarray:
    """Each list's last HISTORY prices, or NaN if it has fewer."""
    prices = np.full((len(lists), HISTORY), np.nan)
    if lists.null_count == len(lists):
        return prices
    if not (pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)):
        raise DataError(f"'{name}' must hold lists of the last {HISTORY} prices, oldest first.")
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    enough = lengths >= HISTORY
    places = lengths.cumsum()[enough, None] + np.arange(-HISTORY, 0)
    prices[enough] = numbers_of(pc.list_flatten(lists), name)[places]
    return prices
