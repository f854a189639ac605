"""The inputs that `actions` names, as files: tiny ones, or of a given number of rows."""

import shutil
from math import isqrt

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks import large_tables, large_texts
from lakemine import samples
from lakemine.apps.samples import charts
from lakemine.forest import samples as forest
from lakemine.forest.files import rasterio
from lakemine.markets.samples import prices
from tests.filings_samples import as_html, submission

TINY_PIXELS = 120 * 120
_TINY_ROWS = {"filings": 3, "news": 10, "scene": TINY_PIXELS, "maps": TINY_PIXELS}


def _korean():
    said = [f"{n}번째 {['수업이 지루했다', '시험이 어렵다'][n % 2]}" for n in range(100)]
    return pd.DataFrame({"id": range(100), "text": said})


TINY_TABLES = {
    "links": lambda: samples.links(300, 3000),
    "pages": lambda: samples.articles(300).assign(id="page-" + pd.RangeIndex(300).astype(str)),
    "clicks": lambda: samples.clicks(50),
    "ratings": lambda: samples.ratings(240, 160, 20),
    "campaign": lambda: samples.campaign(1000),
    "posts": lambda: samples.posts(400),
    "korean": _korean,
    "sales": lambda: samples.transactions(500),
    "firms": lambda: samples.firms(10),
    "articles": lambda: samples.articles(200),
    "adverts": lambda: pd.DataFrame({"ad": ["boots", "pans"], "keywords": ["goal", "oven"]}),
    "banks": lambda: samples.banks(100)[0],
    "glosses": lambda: samples.banks(100)[1],
    "subjects": lambda: pd.DataFrame({"page": range(40), "string": "(1) banks (2) audit"}),
    "prices": lambda: prices(300, 2),
    "charts": charts,
    "ranks": lambda: pd.DataFrame({"date": "2012-05-07", "rank": range(1, 41)}),
}


def table(name, rows=None):
    """With no `rows`, the tiny one."""
    if rows is None and name in TINY_TABLES:
        return pa.table(TINY_TABLES[name]())
    make = getattr(large_tables, name, None) or getattr(large_texts, name)
    made = make(np.random.default_rng(0), rows or _TINY_ROWS.get(name, 1000))
    return pa.table(made.reset_index(drop=True) if isinstance(made, pd.DataFrame) else made)


def prepared(folder, name, rows=None):
    """The path of a table's CSV file, or of `FOLDER/FILE`. It is written only once."""
    name, is_folder, inner = name.partition("/")
    path = folder / f"{name}-{rows or 'tiny'}{'' if is_folder else '.csv'}"
    if not path.exists():
        draft = path.with_name(f"draft-{path.name}")
        folder.mkdir(parents=True, exist_ok=True)
        if is_folder:
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _FOLDERS[name](draft, rows or _TINY_ROWS[name])
        else:
            _write_csv(table(name, rows), draft)
        draft.rename(path)
    return path / inner


def _write_csv(rows, path):
    """Arrow quotes either every string or none, and users' files have quotes only for a reason."""
    try:
        pa.csv.write_csv(rows, path, pa.csv.WriteOptions(quoting_style="none"))
    except pa.ArrowInvalid:
        rows.to_pandas().to_csv(path, index=False)


def _filings(folder, count):
    """Each is about 100 KB of HTML."""
    random = np.random.default_rng(0)
    texts = large_texts.paragraphs(random, 5000)
    for cik, drawn in enumerate(random.integers(len(texts), size=(count, 200)), 1):
        head, _, rest = submission(cik, "20240301", "{}").partition("<TEXT>")
        report, _, tail = rest.partition("</TEXT>")
        report = as_html(report.format("\n\n".join(texts.take(drawn).to_pylist())))
        (folder / f"{cik}.txt").write_text(f"{head}<TEXT>\n{report}\n</TEXT>{tail}")


def _scene(folder, pixels):
    forest.landscape(folder, isqrt(pixels))


def _maps(folder, pixels):
    """The landscape's true cover and carbon at both dates. Forest has the code 1."""
    side = isqrt(pixels)
    grid = {"width": side, "height": side, "crs": "EPSG:32652", "count": 1, "tiled": True}
    grid["transform"] = rasterio().Affine(30, 0, 300_000, 0, -30, 4_200_000)
    for date in ("before", "after"):
        cover, carbon = forest.truth(*np.ogrid[:side, :side], later=date == "after")
        for name, values in {"cover": np.uint8(cover + 1), "carbon": np.float32(carbon)}.items():
            path = folder / f"{name}-{date}.tif"
            with rasterio().open(path, "w", dtype=values.dtype, **grid) as raster:
                raster.write(values, 1)


_FOLDERS = {"filings": _filings, "scene": _scene, "maps": _maps}
