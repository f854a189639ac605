"""python -m benchmarks.forest [PART ...]: carbon from real plots, and memory on a whole scene."""

import tempfile

import numpy as np
import pandas as pd
import psutil

import lakemine
from benchmarks.response_data import in_spark, run_parts
from benchmarks.timing import DATA
from lakemine.engine.worker import MB
from lakemine.forest import samples

CUBIC_METRES_A_HECTARE = 0.0699725  # In one cubic foot an acre.


def plots(spark):
    """Tally Lake's stands, from Landsat and terrain, with round factors for conifers."""
    stands = pd.read_csv(DATA / "forest/tally_lake_stands.csv")
    logs = stands.filter(like="LnVol")
    stands["volume"] = np.exp(logs).where(logs != 0, 0).sum(axis=1) * CUBIC_METRES_A_HECTARE
    columns = [*stands.filter(like="tmb"), "ndvim", "msavim", "elevm", "slopem"]
    columns += ["slpcosaspm", "slpsinaspm", "ctim", "crvm"]
    stock = lakemine.Stock(None, "volume", 0.42, 1.3, 0.25, 0.5)
    rows, options = in_spark(spark, stands), {"x": "utmx", "y": "utmy", "columns": columns}
    results = {
        m: lakemine.train_carbon(rows, stock, method=m, **options) for m in ("forest", "svm")
    }
    print(results["forest"].notes)
    return pd.DataFrame({method: result.metrics for method, result in results.items()})


def memory(spark):
    """Peak megabytes while two workers make all 21 bands of a small scene and of a full one."""
    compute, peaks = lakemine.Compute(workers=2), {}
    for size in (2000, 7000):
        with tempfile.TemporaryDirectory() as folder:
            land = samples.landscape(folder, size)
            scene = lakemine.open_scene(land.before, dem=land.dem)
            made = lakemine.compute_indices(spark, scene, f"{folder}/out.tif", compute=compute).map
        peaks[size] = {
            "bands in memory": made.pixels * len(made.preview) * 4 // MB,
            "worker's peak": compute.stages[-1][1].peak_memory // MB,
            "driver's Python": psutil.Process().memory_info().rss // MB,
        }
    return pd.DataFrame(peaks)


if __name__ == "__main__":
    run_parts(plots, memory)
