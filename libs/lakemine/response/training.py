"""Training a response model on a DataFrame of customers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import column
from lakemine.errors import DataError, SettingsError, require_positive
from lakemine.learners.boosting import Boosting
from lakemine.learners.catalogue import learners_for
from lakemine.learners.choices import Method
from lakemine.learners.folds import FOLD, PART, TEST
from lakemine.learners.given import given_rows
from lakemine.learners.labels import Labels
from lakemine.learners.sampling import Balance
from lakemine.learners.splits import Split, SplitKind
from lakemine.response.assessing import TrainedResponse, assess
from lakemine.response.campaign import Campaign
from lakemine.response.fitting import PARTS, fit_share
from lakemine.response.uplift import find_arms
from lakemine.tables.columns import find_column


def train_response(
    customers: DataFrame,
    label: str | int,
    *,
    exclude: Sequence[str] = (),
    allow: Sequence[str] = (),
    positive: str | None = None,
    method: Method = "auto",
    time: str | None = None,
    group: str | None = None,
    split: SplitKind | None = None,
    test: float | DataFrame = 0.2,
    treatment: str | None = None,
    control: str | None = None,
    responder_weight: float = 1,
    undersample: float = 1,
    trees: int | None = None,
    depth: int | None = None,
    learning_rate: float | None = None,
    calibrate: bool = True,
    seed: int = 0,
    compute: Compute | None = None,
) -> TrainedResponse:
    """Compares learners on validation rows, and keeps the best or a blend, calibrated.

    `test` is a share, or held-out rows with the same columns. `allow` lists columns that may give
    the outcome away. With a `treatment` the model is of uplift. `calibrate=False` sets no rows
    aside for validation, so every learner keeps its default settings.
    """
    boosting = Boosting(trees, depth, learning_rate)
    require_positive(trees=trees, depth=depth, learning_rate=learning_rate)
    require_positive(responder_weight=responder_weight, undersample=undersample)
    learners_for(method)
    compute = compute or Compute()
    treatment = treatment and find_column(customers.columns, treatment)
    arms = find_arms(customers, treatment, control)
    campaign = Campaign.of(customers, label, positive, exclude, allow, time, group)
    labels, columns, others = campaign.labels, campaign.columns, campaign.case_ids(method)
    if arms is not None:
        columns = columns.only(set(columns.names) - {arms.name})
        if arms.name == labels.name or not columns.names:
            raise SettingsError(
                "Uplift needs a label, a treatment and other columns, all different."
            )
        columns = replace(columns, texts=[*columns.texts, arms.name])
        others[arms.name] = arms.index().cast("string")
    share, given = (
        (test, None) if isinstance(test, int | float) else (0, _given(test, labels, arms))
    )
    if calibrate or share:
        folds = campaign.split(split, share, seed)
        learnt = folds.in_parts(PARTS).where(F.col(FOLD) != TEST)
    else:  # No row's part matters, so the pass that a split takes is saved.
        folds = Split(customers.withColumn(FOLD, F.lit(0)), None)
        learnt = customers.withColumn(PART, F.pmod(F.monotonically_increasing_id(), F.lit(2)))
    recipe = replace(
        campaign.recipe(folds, seed),
        columns=columns,
        method=method,
        boosting=boosting,
        balance=Balance(responder_weight, min(undersample, 1)),
        calibrate=calibrate,
        treatment=treatment,
    )
    work = partial(fit_share, recipe=recipe)
    summary, _ = compute.spread(campaign.for_workers(learnt, others), work, columns.names)
    return assess(summary, campaign, given or folds, compute, arms, bool(share or given))


def _given(test: DataFrame, outcomes: Labels, arms: Labels | None) -> Split:
    for labels in filter(None, (outcomes, arms)):
        test = test.withColumnRenamed(find_column(test.columns, labels.name), labels.name)
        if odd := test.where(labels.index().isNull()).select(column(labels.name)).take(1):
            value = "a blank" if odd[0][0] is None else f"'{odd[0][0]}'"
            raise DataError(
                f"A held-out row has {value} for '{labels.name}', as no training row has."
            )
    return given_rows(test, outcomes.name)
