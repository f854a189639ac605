from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

import lakemine
from lakemine.reports.content import Line, Lines, Listing
from lakemine_jobs.sentiment_classifiers import Adapt, Lexicon, Train
from lakemine_jobs.sentiment_trends import Trends
from lakemine_jobs.sentiment_triggers import Triggers
from lakemine_jobs.settings import Count, Share, TrainingJob
from lakemine_jobs.text_reading import TextsJob, WithLanguage

if TYPE_CHECKING:
    from lakemine_jobs.context import Context, Outcome


class Embed(WithLanguage, TextsJob, TrainingJob):
    """Learn word vectors with Word2Vec."""

    words = "sentiment embed"
    tables = ("vectors",)

    method: Literal["skip-gram", "cbow"] = "skip-gram"
    """cbow is about twice as fast, and a little worse on rare words."""
    phrases: bool = False
    """Give phrases such as new_york vectors of their own."""
    export: bool = False
    """Also keep the vectors with the run, in the text format that gensim loads."""
    dimensions: int = Field(100, ge=1, le=512)
    """The length of each vector."""
    epochs: Count | None = None
    """Passes over the texts. By default 5, and up to 30 on a small corpus."""
    window: int = Field(5, ge=1, le=100)
    """The most words on each side that count as context."""
    min_count: Count = 5
    """Rarer words get no vector."""
    test: Share = 0.01
    """The share of texts held out to score the vectors."""

    def run(self, context: Context) -> Outcome:
        from lakemine_jobs.context import Outcome

        texts, options = context.usable(self.read_texts(context), {}), self.library_options(context)
        del options["export"]
        result = lakemine.embed_words(texts, **options, seed=self.seed)
        embedding, size = result.model.embedding, len(result.model.embedding.words)
        # Past the commonest words, whose neighbours say little.
        words = [w for w in embedding.words[size // 200 :][:600].to_pylist() if w.isalpha()]
        shown = words[:: max(len(words) // 15, 1)][:15]
        rows = list(zip(shown, map(" · ".join, embedding.nearest(shown, 6)), strict=True))
        ranks = sorted({int(size ** (step / 100)) for step in range(101)})
        counts = Line("words", ranks, [embedding.counts[rank - 1] for rank in ranks])
        ranked = "rank of the word, from the commonest"
        return Outcome(
            f"Learnt vectors for {size:,} different words, which occur "
            f"{result.metrics['tokens']:,} times in all.",
            {"vectors": result.vectors},
            result.metrics,
            "chance",
            [Listing("Some words, and those used most like them", ["word", "nearest"], rows)],
            [Lines("Word frequencies", ranked, "occurrences", [counts], log_x=True, log_y=True)],
            trained=(result.model, result.contest),
            files={"vectors.txt": embedding.word2vec_text()} if self.export else {},
        )


COMMANDS = (Embed, Train, Adapt, Lexicon, Triggers, Trends)
