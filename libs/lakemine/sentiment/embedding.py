"""Learning word vectors from a DataFrame of texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.worker import Share, Worker
from lakemine.errors import SettingsError, require_positive
from lakemine.language.detection import choose_language
from lakemine.language.embedding import Embedding
from lakemine.language.halves import chance_match, match_halves
from lakemine.language.languages import ENGLISH, terms_of
from lakemine.language.phrases import Phrases, fit_phrases
from lakemine.language.tokens import shuffled_tokens
from lakemine.language.word2vec import Word2Vec, fit_word2vec
from lakemine.learners.folds import FOLD, TEST
from lakemine.learners.splits import split_by_hash
from lakemine.sentiment.vectors import WordVectors
from lakemine.tables.columns import as_text, find_column
from lakemine.tracking.contest import Contest
from lakemine.tracking.model import list_column

_TEXTS_COMPARED = 5000
_PHRASE_ROUNDS = 2  # The second joins new_york to times.
_RAREST_PHRASE = 10
_VECTORS = pa.schema({"word": pa.string(), "count": pa.int64(), "vector": pa.list_(pa.float32())})


@dataclass(frozen=True)
class EmbeddedWords:
    model: WordVectors
    vectors: DataFrame
    """word, count and vector."""
    metrics: dict[str, float]
    contest: Contest


def embed_words(
    documents: DataFrame,
    text: str | int = 1,
    *,
    language: str | None = None,
    method: Literal["skip-gram", "cbow"] = "skip-gram",
    phrases: bool = False,
    dimensions: int = Word2Vec.dimensions,
    epochs: int | None = None,
    window: int = Word2Vec.window,
    min_count: int = Word2Vec.min_count,
    test: float = 0.01,
    seed: int = 0,
    compute: Compute | None = None,
) -> EmbeddedWords:
    """Word2Vec. `text` holds raw texts, or arrays of words that are taken as they are."""
    require_positive(dimensions=dimensions, epochs=epochs, window=window, min_count=min_count)
    text = find_column(documents.columns, text)
    if method not in ("skip-gram", "cbow"):
        raise SettingsError(f"method must be skip-gram or cbow, but is '{method}'.")
    texts = documents.select(as_text(documents, text).alias("text"))
    is_split = texts.dtypes[0][1] != "string"
    language = ENGLISH if is_split else choose_language(texts, "text", language)
    split = split_by_hash(texts, ["text"], test, seed)
    learnt = (split.frame.where(F.col(FOLD) != TEST) if test else split.frame).drop(FOLD)
    settings = Word2Vec(dimensions, epochs, window, min_count, seed, method == "cbow")
    work = partial(embed_share, settings=settings, language=language, phrases=phrases)
    hashed = learnt.withColumn("hash", F.xxhash64("text"))
    (joins, embedding), vectors = (compute or Compute()).spread(hashed, work, ["hash"], _VECTORS)
    model = WordVectors(text, language, joins, embedding)
    metrics: dict[str, float] = {
        "words": len(embedding.words),
        "tokens": int(embedding.counts.sum()),
    }
    held_out = split.sample(_TEXTS_COMPARED) if test else pa.table({"text": []})
    contest = Contest(
        "halves_match",
        split.rule,
        rows=lambda _: held_out,
        measure=lambda model, rows: match_halves(model.vectors_of, rows["text"]),
    )
    if held_out.num_rows > 1:
        metrics["halves_match"] = float(match_halves(model.vectors_of, held_out["text"]).mean())
        metrics["baseline_halves_match"] = chance_match(held_out.num_rows)
    return EmbeddedWords(model, vectors, metrics, contest)


def embed_share(
    worker: Worker, share: Share, settings: Word2Vec, language: str = ENGLISH, phrases: bool = False
) -> tuple[tuple[list[Phrases], Embedding], Iterator[pa.Table]]:
    terms = worker.blocks(terms_of(shuffled_tokens(t), language) for t in share.drain())
    joins = []
    for _ in range(_PHRASE_ROUNDS * phrases):
        joins.append(fit_phrases(terms, worker.group, max(settings.min_count, _RAREST_PHRASE)))
        terms = worker.blocks(map(joins[-1].join, terms.drain()))
    embedding = fit_word2vec(worker, terms, settings)
    columns = [embedding.words, embedding.counts, list_column(embedding.vectors)]
    return (joins, embedding), worker.own_rows(pa.table(columns, _VECTORS.names))
