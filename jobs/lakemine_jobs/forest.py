from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

import lakemine
from lakemine.reports.content import Bars, Chart, Listing, Picture
from lakemine_jobs.forest_carbon import Carbon
from lakemine_jobs.forest_options import (
    LearningJob,
    RasterJob,
    SceneJob,
    count_files,
    file_input,
    map_of,
    note_rasters,
)
from lakemine_jobs.frames import in_spark, listing
from lakemine_jobs.settings import Names

if TYPE_CHECKING:
    from lakemine.forest.cover import TrainedCover
    from lakemine.forest.scenes import Scene
    from lakemine_jobs.context import Context, Outcome

_MAPPED = {
    "ndvi": ("Greenness", "NDVI"),
    "ndmi": ("Moisture", "NDMI"),
    "slope": ("Slope", "degrees"),
}
_FEW_PIXELS = 20_000
_CHANGE_HEADINGS = {
    "before_per_hectare": "before, t C/ha",
    "after_per_hectare": "after, t C/ha",
    "change_per_hectare": "change, t C/ha",
    "change_tonnes": "change in all, t C",
}
_TRANSITION_COLOURS = ("#2e7d43", "#9bd35a", "#b23a48", "#efe8d6")


class Indices(SceneJob):
    """Make a GeoTIFF of a scene's reflectance, band ratios, and vegetation and terrain indices."""

    words = "forest indices"
    tables = ("indices",)

    def run(self, context: Context) -> Outcome:
        import numpy as np

        from lakemine.forest.spectral import MEANINGS
        from lakemine_jobs.context import Outcome

        scene = self.scene(context)
        path = self.stage(context)
        count_files(context, scene.files)
        result = lakemine.compute_indices(context.spark, scene, path, compute=context.compute)
        made, names = result.map, result.summary["name"].tolist()
        colours = np.moveaxis(made.preview[[names.index(n) for n in ("swir1", "nir", "red")]], 0, 2)
        shown = np.nan_to_num(np.clip(colours / 0.4, 0, 1), nan=0.8)
        charts: list[Chart] = [
            Picture("False colour: SWIR 1, NIR, red", shown, made.grid.extent_km)
        ]
        charts += [
            map_of(made, title, names.index(name), unit=unit)
            for name, (title, unit) in _MAPPED.items()
            if name in names
        ]
        described = result.summary.assign(meaning=[MEANINGS[name] for name in names])
        ndvi = result.summary["mean"][names.index("ndvi")]
        return Outcome(
            f"Made {len(names)} bands over {made.hectares:,.0f} ha, whose mean NDVI is {ndvi:.2f}.",
            {"indices": in_spark(context, result.summary)},
            {"pixels": made.pixels, "hectares": made.hectares, "mean_ndvi": ndvi},
            listings=[listing("The GeoTIFF's bands", described)],
            charts=charts,
            notes=self.map_notes(made),
            stamp=self.stamp_of(made),
        )


class Cover(LearningJob):
    """Map land cover, with a classifier learnt from labelled polygons."""

    words = "forest cover"
    tables = ("areas", "predictions")

    labels: str | None = None
    """A GeoJSON file of polygons or points whose cover is known, in any CRS."""
    label: str = "class"
    """The property that holds each one's class."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.check_source("--labels", self.labels)
        return self

    def run(self, context: Context) -> Outcome:
        from lakemine_jobs.context import Outcome

        scene = self.scene(context)
        path = self.stage(context)
        trained = self._train(context, scene, self.labels) if self.labels else None
        model, uri = (trained.model, None) if trained else self.given_model(context, scene)
        cover = lakemine.map_cover(context.spark, scene, model, path, compute=context.compute)
        areas, largest = cover.areas, cover.areas.loc[cover.areas["share"].idxmax()]
        legend = list(zip(areas["class"], areas["colour"], strict=True))
        outcome = Outcome(
            f"The largest class is {largest['class']}, with {largest['share']:.0%} of "
            f"{cover.map.hectares:,.0f} ha.",
            {"areas": in_spark(context, areas)},
            {"hectares": cover.map.hectares},
            listings=[listing("Areas", areas.drop(columns="colour"))],
            charts=[
                map_of(cover.map, "Land cover", legend=legend),
                Bars("Areas", areas["class"].tolist(), areas["hectares"].tolist(), "hectares"),
            ],
            notes=self.map_notes(cover.map),
            stamp=self.stamp_of(cover.map),
            model_uri=uri,
        )
        if trained:
            outcome.headline += (
                f" Accuracy on held-out {'blocks' if self.block else 'polygons'} is "
                f"{trained.metrics['accuracy']:.1%}, against "
                f"{trained.metrics['baseline_accuracy']:.1%} for always naming the commonest class."
            )
            outcome.tables["predictions"] = trained.predictions
            outcome.metrics, outcome.baseline = trained.metrics | outcome.metrics, "commonest class"
            counts = [[name, *map(float, row)] for name, row in trained.confusion.iterrows()]
            columns = ["true class", *(f"as {name}" for name in trained.confusion)]
            outcome.listings.append(
                Listing("Held-out pixels, and what they were classed as", columns, counts)
            )
            outcome.notes += trained.notes
            outcome.trained = trained.model, trained.contest
        return outcome

    def _train(self, context: Context, scene: Scene, labels: str) -> TrainedCover:
        from dataclasses import replace

        from pyspark.sql import functions as F

        from lakemine.forest.cover import train_cover
        from lakemine.forest.labels import PIXELS, read_polygons, with_pixels

        polygons = read_polygons(context.spark, labels, scene.grid, self.label)
        sampled = with_pixels(polygons, scene, context.compute)
        if (sampled.agg(F.sum(PIXELS)).collect()[0][0] or 0) > _FEW_PIXELS:
            context.tiny_data.close()
        table = replace(
            file_input(context, labels, "geojson"), frame=sampled.select(sampled.columns[:4])
        )
        context.inputs.append(table)
        rules = {
            f"'{self.label}' is empty": F.col("class").isNull(),
            "the geometry is missing or unreadable": F.col("geometry").isNull(),
            "it covers no pixel with data (is its CRS right?)": F.col(PIXELS) == 0,
        }
        usable = sampled.join(context.usable(table, rules), "polygon", "semi")
        return train_cover(usable, scene, **self.learning(context))


class Change(RasterJob):
    """Measure the carbon gained or lost where land stayed forest, became forest or was cleared."""

    words = "forest change"
    tables = ("change",)

    input: str
    """The earlier date's GeoTIFF from forest carbon, or any other of tonnes of carbon a hectare."""
    after: str
    """The later date's."""
    cover_before: str
    """The earlier date's GeoTIFF from forest cover, or any other of classes' codes."""
    cover_after: str
    """The later date's."""
    forest: Names = Field(["forest"])
    """The classes that are forest: their names, or their codes in a map that has no names."""

    def run(self, context: Context) -> Outcome:
        from lakemine_jobs.context import Outcome

        files = [self.input, self.after, self.cover_before, self.cover_after]
        note_rasters(context, files)
        change = lakemine.carbon_change(
            context.spark,
            self.input,
            self.after,
            self.cover_before,
            self.cover_after,
            self.stage(context),
            forest=self.forest,
            compute=context.compute,
        )
        count_files(context, files)
        table, net = change.transitions, change.transitions["change_tonnes"].sum()
        found = table[:3].dropna().set_index("transition")["change_per_hectare"]
        rates = "".join(f" {name.capitalize()}: {rate:+,.1f} t/ha." for name, rate in found.items())
        shown = table.drop(columns="code").rename(columns=_CHANGE_HEADINGS)
        legend = list(zip(table["transition"], _TRANSITION_COLOURS, strict=True))
        return Outcome(
            f"The forest {'lost' if net < 0 else 'gained'} {abs(net):,.0f} t of carbon.{rates}",
            {"change": in_spark(context, table)},
            {"change_tonnes": net}
            | {f"{name.replace(' ', '_')}_per_hectare": rate for name, rate in found.items()},
            listings=[listing("Carbon, by what happened to the land", shown)],
            charts=[
                map_of(change.map, "Carbon gained or lost", unit="t C/ha", signed=True),
                map_of(change.map, "Transitions", 1, legend=legend),
                Bars("Change for each hectare", found.index.tolist(), found.tolist(), "t C/ha"),
            ],
            notes=[
                *self.map_notes(change.map),
                "Both dates' errors are in these figures, and a change of season looks like one of "
                "carbon. Compare scenes from the same time of year.",
            ],
            stamp=self.stamp_of(change.map),
        )


COMMANDS = (Indices, Cover, Carbon, Change)
