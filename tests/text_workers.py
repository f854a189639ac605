"""The text family's work functions, run in this process on one worker or on several."""

import numpy as np
import pyarrow as pa

from lakemine import samples
from lakemine.engine.kernels import mix_bits
from lakemine.language.columns import TextColumns
from lakemine.language.ngrams import word_hashes
from lakemine.learners.folds import FOLD, TEST, TRAIN, VALIDATION
from lakemine.text.corpus import Reading
from lakemine.text.defaults import LIMITS
from threads import on_threads

ARTICLES = samples.articles(600)


def rows_of(texts, **others):
    hashes = np.array([mix_bits(h) >> 1 for h in word_hashes(pa.array(list(texts)))], np.int64)
    folds = np.choose(hashes % 5, [TEST, VALIDATION, TRAIN, TRAIN, TRAIN])
    columns = {name: list(values) for name, values in others.items()}
    return pa.table({"text": list(texts), "hash": hashes, FOLD: folds} | columns)


def reading(action, language="en"):
    make = Reading.of_every_token if action in ("classify", "senses") else Reading.of
    return make(TextColumns("text", None, language), LIMITS[action])


def run(work, rows, workers=1, **settings):
    """The result, and the rows. Each worker has two blocks, and the last of several no rows."""
    tables = []

    def own_part(worker):
        hashes = rows["hash"].to_numpy() >> 16
        own = rows.filter(hashes % max(workers - 1, 1) == worker.group.rank)
        blocks = [own[: len(own) // 3], own[len(own) // 3 :]]
        fitted, answers = work(worker, worker.blocks(blocks), **settings)
        tables.extend(answers)
        return fitted

    return on_threads(own_part, workers), pa.concat_tables(tables) if tables else None
