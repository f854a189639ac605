"""From a generated landscape to its change in carbon, which is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from rasterio.warp import transform

import lakemine
from helpers import frame_of, pandas_of, table_of
from lakemine.errors import DataError, PlatformError
from lakemine.forest import samples
from lakemine.forest.carbon import train_carbon
from lakemine.forest.plots import Stock
from lakemine.forest.scenes import open_scene

SIZE = 120
ROWS, COLUMNS = np.mgrid[:SIZE, :SIZE]
HAS_DATA = ROWS + COLUMNS >= SIZE // 10


def pixels(path):
    with rasterio.open(path) as raster:
        return raster.read(masked=True)


@pytest.fixture(scope="module")
def land(tmp_path_factory):
    return samples.landscape(tmp_path_factory.mktemp("land"), SIZE)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture(scope="module")
def cover(job, land, out):
    document = json.loads(Path(land.polygons).read_text())
    first = document["features"][0]
    document["features"] += [
        first | {"properties": {"class": first["properties"]["class"].upper()}},
        first | {"geometry": None},
        first | {"properties": {}},
    ]
    (labels := out / "labels.geojson").write_text(json.dumps(document))
    return job(
        "forest cover", input=land.before, dem=land.dem, labels=labels, output=out, workers=2
    )


@pytest.fixture(scope="module")
def carbon(job, land, out, cover):
    plots = pd.read_csv(land.plots)
    plots["lon"], plots["lat"] = transform(
        "EPSG:32652", "EPSG:4326", plots.pop("x"), plots.pop("y")
    )
    plots = plots.assign(stock=plots.pop("carbon") / (0.5 * 1.4 * 1.25 * 0.48), wood=0.5)
    plots.loc[0, "lat"], plots.loc[1, "stock"], plots.loc[2, "wood"] = 95, -1, 500
    plots.to_csv(out / "plots.csv", index=False)
    options = {"x": "lon", "y": "lat", "crs": "EPSG:4326", "volume": "stock", "density": "wood"}
    options |= {"expansion": 1.4, "root_ratio": 0.25, "carbon_fraction": 0.48, "method": "svm"}
    files = {"input": land.before, "plots": out / "plots.csv", "cover": out / "cover.tif"}
    return job("forest carbon", **files, **options, output=out, prefix="first_")


def test_indices(job, refusal, land, tmp_path):
    (tmp_path / "indices.tif").write_text("mine")
    assert "--overwrite" in refusal("forest indices", input=land.before, output=tmp_path)
    result = job("forest indices", input=land.before, output=tmp_path, overwrite=True)
    red, nir = pixels(land.before)[2:4].astype(float)
    assert result["metrics"]["mean_ndvi"] == pytest.approx(((nir - red) / (nir + red)).mean())
    assert (pixels(tmp_path / "indices.tif").mask != HAS_DATA).all()


def test_a_map_goes_into_place_only_after_its_tables(job, refusal, land, tmp_path, monkeypatch):
    def fail(*_):
        raise PlatformError("The disk is full.")

    job("forest indices", input=land.before, output=tmp_path)
    earlier, names = (tmp_path / "indices.tif").read_bytes(), set(tmp_path.iterdir())
    monkeypatch.setattr("lakemine_jobs.outputs.write_table", fail)
    assert "disk is full" in refusal("forest indices", input=land.after, output=tmp_path)
    assert (tmp_path / "indices.tif").read_bytes() == earlier
    assert set(tmp_path.iterdir()) == names
    own = refusal("forest indices", input=tmp_path / "indices.tif", output=tmp_path)
    assert "one of this job's inputs" in own


def test_cover_is_validated_by_polygon_and_mapped(spark, cover, out):
    rows, areas = table_of(spark, cover, "predictions"), table_of(spark, cover).set_index("class")
    assert cover["rejected_rows"] == 2
    assert len(rows) == 36 * (cover["used_rows"] - 1)  # The repeated polygon counts once.
    assert (rows.groupby("polygon")["fold"].nunique() == 1).all()
    assert (rows.groupby("fold")["class"].nunique() == 3).all()
    assert cover["metrics"]["accuracy"] == (rows["class"] == rows["prediction"]).mean() > 0.99
    codes, true = pixels(out / "cover.tif")[0], samples.truth(ROWS, COLUMNS, False)[0]
    assert (codes.mask != HAS_DATA).all()
    assert (codes == areas["code"][list(samples.CLASSES)].to_numpy()[true]).mean() > 0.99
    assert areas["hectares"]["water"] == pytest.approx(
        (codes == areas["code"]["water"]).sum() * 0.09
    )


def test_carbon_comes_from_growing_stock_and_the_model_gives_the_maps_numbers(
    spark, land, carbon, out
):
    rows, plots = table_of(spark, carbon, "predictions"), pd.read_csv(land.plots)[3:]
    assert carbon["rejected_rows"] == 3
    np.testing.assert_allclose(np.sort(rows["carbon"]), np.sort(plots["carbon"]))
    assert carbon["metrics"]["rmse"] < carbon["metrics"]["baseline_rmse"] / 3
    with rasterio.open(out / "first_carbon.tif") as raster:
        places = zip(*transform("EPSG:4326", raster.crs, rows["lon"], rows["lat"]), strict=True)
        mapped = np.concatenate(list(raster.sample(places)))
    served = lakemine.load_model(carbon["model_uri"]).predict(rows)["prediction"]
    np.testing.assert_allclose(served[mapped > 0], mapped[mapped > 0], 1e-6)
    assert (mapped > 0).mean() > 0.98
    true = samples.truth(ROWS, COLUMNS, False)[1][HAS_DATA].sum() * 0.09
    assert carbon["metrics"]["tonnes"] == pytest.approx(true, rel=0.03)


def test_change_finds_the_planted_gains_and_losses(spark, job, land, cover, carbon, out):
    classifier = lakemine.load_model(cover["model_uri"])
    scene = open_scene(land.after, dem=land.dem)
    later = lakemine.map_cover(spark, scene, classifier, out / "later.tif").map.path
    plots = frame_of(spark, pd.read_csv(land.later_plots))
    regrown = train_carbon(plots, Stock("carbon"), scene, method="svm", folds=3).model
    after = lakemine.map_carbon(spark, scene, regrown, out / "after.tif").map.path
    files = {"input": out / "first_carbon.tif", "after": after, "cover_after": later}
    result = job(
        "forest change", **files, cover_before=out / "cover.tif", output=out, prefix="all_"
    )
    found = table_of(spark, result).set_index("transition")
    (was, before), (now, since) = (samples.truth(ROWS, COLUMNS, later) for later in (False, True))
    for name, ends in {"stayed forest": (0, 0), "became forest": (1, 0), "cleared": (0, 1)}.items():
        own = (was == ends[0]) & (now == ends[1]) & HAS_DATA
        assert found["hectares"][name] == pytest.approx(own.sum() * 0.09, rel=0.03)
        assert found["change_per_hectare"][name] == pytest.approx(
            (since - before)[own].mean(), abs=4
        )
    assert found["change_per_hectare"]["stayed forest"] == pytest.approx(samples.GROWTH, abs=1)
    with pytest.raises(DataError, match=r"reads 'elevation'.*--dem"):
        lakemine.map_cover(spark, open_scene(land.after), classifier, out / "no.tif")


def test_blocks_are_held_out_whole_so_that_nearness_earns_nothing(spark):
    random = np.random.default_rng(0)
    sites = pd.DataFrame(random.random((30, 2)) * 100, columns=["signature", "carbon"])
    plots = sites.assign(x=np.arange(30) * 1000.0 + 500, y=500.0).loc[np.arange(30).repeat(10)]
    plots["x"] += random.uniform(-100, 100, len(plots))
    options = {"columns": ["signature"], "block": 1000, "folds": 3}
    result = train_carbon(frame_of(spark, plots.assign(input_carbon=1)), Stock("carbon"), **options)
    assert [n for n in result.predictions.columns if "carbon" in n] == ["input_carbon", "carbon"]
    assert (pandas_of(result.predictions).groupby("signature")["fold"].nunique() == 1).all()
    assert "no better than the plots' mean" in result.notes[0]
