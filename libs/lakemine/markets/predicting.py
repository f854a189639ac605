"""A trained model's answers for daily prices."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.errors import DataError
from lakemine.markets.model import DirectionModel
from lakemine.markets.prices import NEXT_DAY, own_columns, stored_history
from lakemine.tracking.model import Model
from lakemine.tracking.scoring import score


def predict_markets(
    model: Model,
    prices: DataFrame,
    *,
    time: str | None = None,
    close: str | None = None,
    high: str | None = None,
    low: str | None = None,
    ticker: str | None = None,
    every_day: bool = False,
    compute: Compute | None = None,
) -> DataFrame:
    """Each ticker's latest row, or every row, with the direction predicted for the next day."""
    if not isinstance(model, DirectionModel):
        raise DataError("The model was not trained by `lakemine markets train`.")
    compute = compute or Compute()
    days = stored_history(
        prices, compute, time=time, close=close, high=high, low=low, ticker=ticker
    )
    wanted = days if every_day else days.where(F.col(NEXT_DAY).isNull())
    return score(model, own_columns(wanted), compute)
