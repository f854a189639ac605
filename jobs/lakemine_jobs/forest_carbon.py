from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

import lakemine
from lakemine.reports.content import Chart, Line, Lines
from lakemine_jobs.forest_options import LearningJob, file_input, map_of
from lakemine_jobs.frames import in_spark
from lakemine_jobs.settings import Names

if TYPE_CHECKING:
    from lakemine.forest.carbon import TrainedCarbon
    from lakemine.forest.scenes import Scene
    from lakemine.tracking.model import Model
    from lakemine_jobs.context import Context, Outcome

Factor = Annotated[float | str | None, Field(union_mode="left_to_right")]
_STOCK = {"carbon", "volume", "density", "expansion", "root_ratio", "carbon_fraction"}
_PLOTS_DRAWN = 1500


class Carbon(LearningJob):
    """Map forest carbon, with a regression learnt from field plots."""

    words = "forest carbon"
    tables = ("stock", "predictions")

    input: str
    """The scene, as for forest indices. With --columns, the table of plots."""
    plots: str | None = None
    """The table of field plots."""
    x: str = "x"
    """Its column of eastings, or of longitudes."""
    y: str = "y"
    """Its column of northings, or of latitudes."""
    crs: str | None = None
    """Of those columns, such as EPSG:4326. By default the scene's. --columns needs metres."""
    carbon: str | None = None
    """The column of tonnes of carbon a hectare. Or else give --volume and its four factors."""
    volume: str | None = None
    """The column of growing stock, in cubic metres a hectare."""
    density: Factor = None
    """The wood's dry tonnes for each cubic metre. Each factor is a number or a column."""
    expansion: Factor = None
    """The biomass above ground, over that of the stems."""
    root_ratio: Factor = None
    """The biomass below ground, over that above."""
    carbon_fraction: Factor = None
    """The share of dry biomass that is carbon."""
    columns: Names = Field([])
    """Learn from these columns of the plots instead of a scene. There is then no map."""
    cover: str | None = None
    """A GeoTIFF from forest cover. Land that is not forest then holds no carbon."""
    forest: Names = Field(["forest"])
    """The classes of --cover that are forest."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.check_source("--plots", self.plots or self.columns)
        if self.columns and (self.plots or self.dem or self.cover or self.crs):
            raise ValueError(
                "With --columns, --input is the table of plots and there is no scene, so leave "
                "out --plots, --dem, --cover and --crs."
            )
        return self

    def run(self, context: Context) -> Outcome:
        from lakemine_jobs.context import Outcome

        outcome = Outcome("", {}, {})
        if self.columns:
            self._train(context, None, outcome)
            return outcome
        scene = self.scene(context)
        if self.cover:
            from lakemine.forest.files import Grid
            from lakemine.forest.masks import ForestMask

            Grid.of(*scene.files, ForestMask.of(self.cover, self.forest).path)  # Before training.
            context.inputs.append(file_input(context, self.cover))
        path = self.stage(context)
        if self.plots:
            model = self._train(context, scene, outcome).model
            return self._map(context, scene, model, path, outcome)
        given, outcome.model_uri = self.given_model(context, scene)
        outcome.notes.append(
            "Forest that has outgrown the model's plots is mapped too low. To measure growth, "
            "train on this date's --plots."
        )
        return self._map(context, scene, given, path, outcome)

    def _train(self, context: Context, scene: Scene | None, outcome: Outcome) -> TrainedCarbon:
        from dataclasses import replace

        from lakemine.forest.carbon import plot_rules, train_carbon
        from lakemine.forest.plots import Stock, located

        stock = Stock(**self.model_dump(include=_STOCK))
        named = self.x, self.y, *self.columns, *(v for v in vars(stock).values() if type(v) is str)
        table = context.read(self.plots or self.input, self.read_options(columns=named))
        x, y, *columns = map(table.find, named[: 2 + len(self.columns)])
        plots = located(table.frame, x, y, scene, self.crs, context.compute)
        usable = context.usable(
            replace(table, frame=plots), plot_rules(plots, stock, x, y, columns)
        )
        trained = train_carbon(
            usable, stock, scene, x=x, y=y, columns=columns, **self.learning(context)
        )
        metrics = trained.metrics
        outcome.headline = (
            f"On held-out blocks, a plot's error (RMSE) is {metrics['rmse']:,.1f} t/ha, against "
            f"{metrics['baseline_rmse']:,.1f} for the plots' mean."
        )
        outcome.tables["predictions"], outcome.baseline = trained.predictions, "plots' mean"
        outcome.metrics, outcome.notes = dict(metrics), list(trained.notes)
        outcome.charts, outcome.trained = [_fit_chart(trained)], (trained.model, trained.contest)
        return trained

    def _map(
        self, context: Context, scene: Scene, model: Model, path: str, outcome: Outcome
    ) -> Outcome:
        import pandas as pd

        options = self.model_dump(include={"cover", "forest"})
        carbon = lakemine.map_carbon(
            context.spark, scene, model, path, **options, compute=context.compute
        )
        totals, land = carbon.totals, "forest" if self.cover else "land"
        outcome.headline = (
            f"{totals['hectares']:,.0f} ha of {land} hold {totals['tonnes']:,.0f} t of carbon, "
            f"or {totals['tonnes_per_hectare']:,.1f} a hectare. {outcome.headline}"
        ).strip()
        outcome.tables = {"stock": in_spark(context, pd.DataFrame([totals])), **outcome.tables}
        outcome.metrics |= totals
        outcome.stamp = self.stamp_of(carbon.map)
        outcome.charts.insert(0, map_of(carbon.map, "Carbon stock", unit="t C/ha"))
        outcome.notes += self.map_notes(carbon.map)
        if not self.cover:
            outcome.notes.append(
                "Without --cover, fields and water are mapped as if they were forest."
            )
        return outcome


def _fit_chart(trained: TrainedCarbon) -> Chart:
    from pyspark.sql import functions as F

    pairs = trained.predictions.select("carbon", "prediction")
    measured, guessed = zip(*pairs.orderBy(F.hash("prediction")).take(_PLOTS_DRAWN), strict=True)
    ends = [min(measured), max(measured)]
    lines = [Line("held-out plots", measured, guessed), Line("exact", ends, ends, reference=True)]
    axes = "measured, t C/ha", "predicted, t C/ha"
    return Lines("Predicted against measured", *axes, lines, points_only=True)
