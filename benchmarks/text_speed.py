"""python -m benchmarks.text_speed [ACTION ...] [--sizes N ...] [--alone]

From a Parquet table to computed results in a warm session, once each, beside Spark's own tools.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import functions as F
from sklearn.metrics import normalized_mutual_info_score

import lakemine
from benchmarks import text_peers as peers
from benchmarks.inputs import _power_law
from benchmarks.timing import CORES, computed
from lakemine.engine.frames import from_arrow

SECTIONS, THEMES, WORDS, LENGTH = 5, 100, 20_000, 12
HEADER = "| Action | Texts | lakemine | Spark | Ratio | Quality |\n|---|--:|--:|--:|--:|---|"
SUPPORT = 0.001
_random = np.random.default_rng(0)
VOCABULARY = pa.array(
    "".join(letters) + "k" for letters in _random.choice(list("bcdfglmnprtvaiou"), (WORDS, 6))
)
BY_SECTION = _random.random((SECTIONS, WORDS)).argsort(axis=1)
BY_THEME = _random.integers(WORDS, size=(THEMES, 30))


def corpus(count):
    """Texts of 12 words and 3 stop words. Each has one theme of its section."""
    random, ids = np.random.default_rng(1), np.arange(count)
    section = ids // 5 % SECTIONS
    theme = section + SECTIONS * random.integers(THEMES // SECTIONS, size=count)
    ranks = _power_law(random, WORDS, count * LENGTH, 1.05, 3).reshape(count, LENGTH)
    source = random.random(ranks.shape)
    codes = np.where(source < 0.3, BY_SECTION[section[:, None], ranks], ranks)
    codes = np.where(source > 0.85, BY_THEME[theme[:, None], ranks % 30], codes)
    words = [VOCABULARY.take(column) for column in codes.T]

    def named(prefix, numbers):
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    word = named("word", random.integers(4, size=count))
    text = pc.binary_join_element_wise("The", *words[:6], "of", *words[6:], "in.", " ")
    tags = [named("s", section), named("t", theme), named("x", ranks[:, 0] % 100)]
    keywords = pc.split_pattern(pc.binary_join_element_wise(*tags, ","), ",")
    string = pc.binary_join_element_wise("(0)", tags[1], "(1)", words[0], "(2)", words[1], " ")
    sense = pc.binary_join_element_wise(word, tags[0], "-")
    columns = {"id": ids, "text": text, "label": section, "keywords": keywords, "string": string}
    return pa.table(columns | {"word": word, "sense": sense})


def races(spark, compute):
    """By action: the columns read, lakemine, the peer, the measure's name and the measure."""
    common = {"language": "en", "compute": compute}
    lists = [VOCABULARY.take(words[:10]).unique().to_pylist() for words in BY_THEME]
    ads = from_arrow(spark, pa.table({"ad": range(THEMES), "keywords": lists}))
    section = f"floor(id / 5) % {SECTIONS}"

    def mean(expression, where="true"):
        return lambda rows: rows.where(where).selectExpr(f"avg(double({expression}))").first()[0]

    def nmi(rows):
        found = rows.where("id < 20000").select(F.expr(section), rows.columns[1]).na.fill(0)
        return normalized_mutual_info_score(*zip(*found.collect(), strict=True))

    return {
        "vectorize": (
            "id text",
            lambda f: lakemine.vectorize_texts(f, "text", id="id", **common).rows,
            peers.vectorize,
            "rows",
            lambda rows: rows.count(),
        ),
        "topics": (
            "id text",
            lambda f: lakemine.find_topics(f, "text", id="id", topics=SECTIONS, **common).rows,
            lambda f: peers.topics(f, SECTIONS),
            "NMI",
            nmi,
        ),
        "cluster": (
            "id text",
            lambda f: lakemine.cluster_texts(f, "text", id="id", clusters=SECTIONS, **common).rows,
            lambda f: peers.cluster(f, SECTIONS),
            "NMI",
            nmi,
        ),
        "classify": (
            "id text label",
            lambda f: lakemine.train_classifier(f, "text", "label", **common).rows,
            peers.classify,
            "accuracy",
            mean("label = prediction", "id < 200000"),
        ),
        "rules": (
            "keywords",
            lambda f: lakemine.find_rules(f, keywords=1, min_support=SUPPORT, **common).rules,
            lambda f: peers.rules(f, SUPPORT),
            "rules",
            lambda rows: rows.count(),
        ),
        "ads": (
            "id text",
            lambda f: lakemine.match_ads(f, ads, "text", id="id", **common).rows,
            lambda f: peers.ads(f, ads),
            "first ad in the right section",
            mean(f"ad % {SECTIONS} = {section}", "rank = 1 AND id < 50000"),
        ),
        "keywords": (
            "id text keywords",
            lambda f: lakemine.train_keywords(f, "text", "keywords", **common).rows,
            peers.keywords,
            "precision at 5",
            mean("size(array_intersect(keywords, prediction)) / 5", "id < 100000"),
        ),
        "categorize": (
            "id text label",
            lambda f: lakemine.train_categories(f, "text", "label", id="id", **common).rows,
            peers.categorize,
            "accuracy",
            mean(f"int(prediction) = {section}", "id < 100000"),
        ),
        "senses": (
            "id text word sense",
            lambda f: lakemine.train_senses(f, "text", "word", "sense", **common).rows,
            peers.senses,
            "accuracy",
            mean("sense = prediction", "id < 200000"),
        ),
        "index": (
            "id string",
            lambda f: (
                lakemine.build_index(f, "string", locator="id", screened=True, **common).entries
            ),
            peers.index,
            "entries",
            lambda rows: rows.count(),
        ),
    }


def timed(contestant, frame):
    frame.sparkSession.catalog.clearCache()
    started = time.perf_counter()
    rows = computed(contestant(frame))
    return time.perf_counter() - started, rows


def show(action, size, measure, results):
    (own, _), *others = results
    cells = [f"{own:.1f}", *(f"{s:.1f} | {s / own:.1f}x" for s, _ in others)]
    qualities = ", ".join(f"{q:.7g}" if q > 1 else f"{q:.3f}" for _, q in results)
    print(f"| {action} | {size:,} | {' | '.join(cells)} | {measure} {qualities} |", flush=True)


def race(spark, action, size, folder, is_small, alone):
    """By default, and at the larger sizes on two barrier workers too. The smallest warms up."""

    def result(workers, place):
        columns, *contestants, _, judge = races(spark, lakemine.Compute(workers))[action]
        frame = spark.read.parquet(folder).select(columns.split())
        if is_small:
            timed(contestants[place], frame)
        seconds, rows = timed(contestants[place], frame)
        return seconds, judge(rows)

    peer, measure = [] if alone else [result(None, 1)], races(spark, None)[action][-2]
    show(action, size, measure, [result(None, 0), *peer])
    if not is_small:
        show(f"{action}, {CORES} workers", size, measure, [result(CORES, 0), *peer])


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("actions", nargs="*")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 1_000_000])
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    with tempfile.TemporaryDirectory() as folder:
        spark = lakemine.get_session(f"local[{CORES}]", log=Path(folder, "log"))
        for size in options.sizes:
            pq.write_to_dataset(
                corpus(size),
                f"{folder}/{size}",
                max_rows_per_file=size // 4,
                row_group_size=size // 4,
            )
        warm_up = from_arrow(spark, corpus(1000))
        lakemine.vectorize_texts(warm_up, "text", compute=lakemine.Compute(CORES))
        print(HEADER)
        for action in options.actions or races(spark, None):
            for size in options.sizes:
                race(
                    spark, action, size, f"{folder}/{size}", size == options.sizes[0], options.alone
                )


if __name__ == "__main__":
    main()
