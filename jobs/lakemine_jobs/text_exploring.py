from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

import lakemine
from lakemine.reports.content import Line, Lines
from lakemine.tables.options import ReadOptions
from lakemine_jobs.settings import Count, Share, TrainingJob
from lakemine_jobs.text_documents import DocumentsJob
from lakemine_jobs.text_reading import WithId, WithWords
from lakemine_jobs.text_reports import bars, counted, curves, first_rows

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame

    from lakemine_jobs.context import Context, Outcome

_MATCHES_SHOWN = 10


class _ExploringJob(WithWords, WithId, DocumentsJob, TrainingJob):
    pass


class Vectorize(_ExploringJob):
    """Turn texts into binary, TF or TF-IDF vectors."""

    words = "text vectorize"
    tables = ("vectors", "terms")

    weighting: Literal["binary", "tf", "tfidf"] = "tfidf"
    """Whether a term is there, its count, or its count times 1 + log(N / df)."""
    normalise: bool = False
    """Scale each vector to length 1."""
    stem: bool = True
    """Count words with one stem, such as price and pricing, as one term."""
    ngrams: int = Field(1, ge=1, le=3)
    """The most words in a term."""
    min_count: Count = 2
    """The fewest texts that must have a term."""
    max_share: float = Field(1, gt=0, le=1)
    """The largest share of the texts that may have a term."""
    max_terms: Count = 100_000
    """The most terms to keep, the commonest first."""

    def run(self, context: Context) -> Outcome:
        import numpy as np

        result = lakemine.vectorize_texts(self.documents(context), **self.library_options(context))
        terms, each = result.summary, result.metrics["terms_per_text"]
        headline = (
            f"Each text is now a vector of {counted(terms.num_rows, 'term')}, of which it uses "
            f"{each:.1f} on average."
        )
        outcome = self.outcome(context, result, headline)
        outcome.listings = [first_rows("The commonest terms", terms, 20)]
        ranks = np.unique(np.geomspace(1, terms.num_rows, 100).round().astype(int))
        line = Line("terms", ranks.tolist(), terms["texts"].take(ranks - 1).to_pylist())
        axes = "rank of the term, from the commonest", "texts that use it"
        outcome.charts = [Lines("How widely terms are used", *axes, [line], log_x=True, log_y=True)]
        return outcome


class Topics(_ExploringJob):
    """Find a corpus's topics with LDA, and each text's mix of them."""

    words = "text topics"
    tables = ("members", "topics")

    topics: int | None = Field(None, ge=1, le=512)
    """How many. By default the best of 5, 10, 20 and 40 on held-out texts."""
    epochs: Count = 20
    """Passes over the texts."""
    test: Share = 0.05
    """The share of texts held out to score the topics."""

    def run(self, context: Context) -> Outcome:
        documents, options = self.documents(context), self.library_options(context)
        result = lakemine.find_topics(documents, **options, seed=self.seed)
        first = result.summary[:1].to_pylist()[0]
        headline = (
            f"Found {counted(result.summary.num_rows, 'topic')}. The largest is “{first['name']}”, "
            f"which makes up {first['share']:.0%} of the average text."
        )
        outcome = self.outcome(context, result, headline, "word frequencies alone")
        outcome.listings = [first_rows("Topics", result.summary.drop_columns("name"), 100)]
        outcome.charts = [
            bars(
                "The largest topics", result.summary, "name", "share", "share of the average text"
            ),
            *curves("Held-out perplexity, where lower is better", result.comparison, "perplexity"),
        ]
        return outcome


class Cluster(_ExploringJob):
    """Group like texts, and name each group."""

    words = "text cluster"
    tables = ("members", "clusters")

    clusters: int | None = Field(None, ge=1, le=1000)
    """How many. By default the number from 2 to 30 that parts the texts best."""
    label: str | None = None
    """A column of known classes, only to score the result."""

    def run(self, context: Context) -> Outcome:
        documents, options = self.documents(context, self.label), self.library_options(context)
        result = lakemine.cluster_texts(documents, **options, seed=self.seed)
        first = result.summary[:1].to_pylist()[0]
        headline = (
            f"Found {counted(result.summary.num_rows, 'cluster')}. The largest is "
            f"“{first['name']}”, with {counted(first['texts'], 'text')}."
        )
        outcome = self.outcome(context, result, headline, "one cluster")
        described = result.summary.drop_columns(["name", "example"])
        examples = result.summary.select(["cluster", "name", "example"])
        outcome.listings = [
            first_rows("Clusters, with their texts' mean similarity to the centre", described, 100),
            first_rows("The most typical text of each", examples, 100),
        ]
        outcome.charts = [
            bars("The largest clusters", result.summary, "name", "texts", "texts"),
            *curves(
                "How well each number of clusters parts the texts", result.comparison, "modularity"
            ),
        ]
        if unplaced := result.metrics["unplaced_texts"]:
            outcome.notes.append(f"{unplaced:,} texts have no known term, and so no cluster.")
        return outcome


class Rules(WithWords, DocumentsJob):
    """Find association rules among texts' keywords."""

    words = "text rules"
    tables = ("rules",)

    keywords: str | None = None
    """A column that lists each text's keywords, in place of --text."""
    separator: str | None = None
    """What divides the keywords. By default ; or | where a row has one, or else a comma."""
    per_text: Count = 15
    """With --text, how many of a text's words, the best by TF-IDF, are its keywords."""
    min_support: float | None = Field(None, gt=0, le=1)
    """The least share of texts with all of a rule's keywords. By default 0.001, or five texts."""
    min_confidence: float = Field(0.5, ge=0, le=1)
    """The least share of the texts with the antecedent that also have the consequent."""
    min_lift: float = Field(1, ge=0)
    """The least ratio of the confidence to the consequent's own support."""
    max_size: int = Field(3, ge=2, le=10)
    """The most keywords in a rule."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.text and self.keywords:
            raise ValueError("give --text or --keywords, but not both")
        return self

    def run(self, context: Context) -> Outcome:
        from lakemine.text.inputs import as_list, is_empty
        from lakemine_jobs.context import Outcome

        if self.keywords is None:
            documents, options = self.documents(context), self.library_options(context)
        else:
            named = (self.keywords,)
            table = context.read(self.input, self.read_options(columns=named, text=named))
            name = table.find(self.keywords)
            blank = {f"'{name}' is empty": is_empty(as_list(table.frame, name, self.separator))}
            documents = context.usable(table, {}, excused=blank)
            options = self.library_options(context) | {"text": None}
        result = lakemine.find_rules(documents, **options)
        outcome = Outcome(
            "No rule is that common and that sure. Lower --min-support or --min-confidence.",
            {"rules": result.rules},
            result.metrics,
            listings=[first_rows("The rules that most exceed chance", result.strongest)],
        )
        if rules := result.strongest.to_pylist():
            first, count = rules[0], result.metrics["rules"]
            outcome.headline = (
                f"Found {counted(count, 'rule')}. Of the texts with "
                f"“{', '.join(first['antecedent'])}”, {first['confidence']:.0%} also have "
                f"“{first['consequent']}”, which is {first['lift']:.1f} times the usual rate."
            )
            names = [f"{', '.join(r['antecedent'])} → {r['consequent']}" for r in rules]
            named_rules = result.strongest.append_column("rule", [names])
            axis = "times the usual rate"
            outcome.charts = [
                bars("Lift of the strongest rules", named_rules, "rule", "lift", axis)
            ]
        return outcome


class Ads(_ExploringJob):
    """Match ads, given as sets of keywords, to the texts that they suit."""

    words = "text ads"
    tables = ("matches", "ads")

    ads: str
    """A table of ads. An ad's keywords may be in one row or in several."""
    ad: str = "ad"
    """The ads' column of ids."""
    keywords: str = "keywords"
    """The ads' column of keywords."""
    separator: str | None = None
    """What divides the keywords. By default ; or | where a row has one, or else a comma."""
    top: int = Field(3, ge=1, le=100)
    """The most ads for a text."""
    threshold: Share = 0.05
    """The similarity, a cosine, that an ad must pass."""

    def run(self, context: Context) -> Outcome:
        texts = self.documents(context)
        wanted = ReadOptions(
            encoding=self.encoding,
            columns=(self.ad, self.keywords),
            verbatim=(self.ad,),
            text=(self.keywords,),
            data_if_unclear=True,
        )
        options = self.library_options(context)
        options["ads"] = context.read(self.ads, wanted).whole()
        result = lakemine.match_ads(texts, **options)
        matched, placed = (result.metrics[f"share_of_{n}"] for n in ("texts_matched", "ads_placed"))
        headline = f"{matched:.0%} of the texts get an ad, and {placed:.0%} of the ads find a text."
        outcome = self.outcome(context, result, headline)
        ads = result.summary.sort_by([("texts", "descending")])
        outcome.listings = [
            first_rows("Ads, by how many texts they suit", ads),
            first_rows("The closest matches", _closest(result.rows)),
        ]
        outcome.charts = [bars("The most placed ads", ads, "ad", "texts", "texts")]
        return outcome


def _closest(matches: DataFrame) -> pa.Table:
    from pyspark.sql import functions as F

    from lakemine.engine.frames import column, to_arrow

    key = matches.columns[0]
    start = F.regexp_replace(column(key).cast("string"), r"(?s)^(.{80}).+", "$1…").alias(key)
    best = matches.orderBy(F.desc("similarity")).limit(_MATCHES_SHOWN)
    return to_arrow(best.select("ad", "similarity", F.col("reasons").alias("shared_terms"), start))
