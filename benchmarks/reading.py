"""python -m benchmarks.reading: CSV files to typed rows, beside Spark's `inferSchema`."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import lakemine
from benchmarks.text_speed import corpus
from benchmarks.timing import CORES, Race, computed, run_race

ROWS = 2_000_000


def numbers(rows):
    random = np.random.default_rng(0)
    columns = {
        "id": np.arange(rows),
        "shop": random.integers(1000, size=rows),
        "score": random.normal(size=rows).round(3),
        "amount": (random.random(rows) * 1000).round(2),
        "colour": random.choice(["red", "green", "blue"], rows),
        "bought": random.integers(2, size=rows),
    }
    return pa.table(columns)


def race(spark, name, table, folder, last_line=""):
    paths = {is_small: folder / f"{name}{is_small}.csv" for is_small in (False, True)}
    for is_small, path in paths.items():
        csv.write_csv(table[: len(table) // 10] if is_small else table, path)
        with path.open("a") as file:
            file.write(last_line)

    def load(is_small):
        spark.catalog.clearCache()
        return str(paths[is_small])

    def inferred(path):
        return spark.read.csv(path, header=True, inferSchema=True)

    contestants = {
        "lakemine": lambda path: computed(lakemine.read_input(spark, path).frame),
        "inferSchema": lambda path: computed(inferred(path)),
        "inferSchema, cached": lambda path: computed(inferred(path).cache()),
    }
    return Race(name, "columns of numbers", load, numeric_columns, contestants)


def numeric_columns(frame):
    return sum(kind != "string" for _, kind in frame.dtypes)


def main(spark, folder):
    posts = corpus(ROWS // 2).select(["id", "text", "label"])
    run_race(race(spark, "numbers", numbers(ROWS), folder))
    run_race(race(spark, "posts", posts, folder))
    run_race(race(spark, "untidy", numbers(ROWS), folder, '0,1,2.5,"$1,200.50",red,1\n'))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(lakemine.get_session(f"local[{CORES}]", log=Path(name, "log")), Path(name))
