from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

import lakemine
from lakemine.reports.content import Listing
from lakemine.tables.options import ReadOptions
from lakemine_jobs import sentiment_reports as reports
from lakemine_jobs.sentiment_posts import PostsJob
from lakemine_jobs.settings import TrainingJob, listed

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from lakemine_jobs.context import Context, Outcome


class ClassifierJob(PostsJob, TrainingJob):
    text: str
    """The column of texts."""
    label: str
    """The column of classes, two or more."""
    unlabelled: str | None = None
    """More texts, with no labels: a table with the same text column, or .txt files."""
    encoder: str | None = None
    """A pretrained sentence encoder's Hugging Face name or folder, as one more feature group."""
    objective: Literal["recall", "accuracy"] = "recall"
    """Whether `prediction` makes each class count equally, or is simply the likeliest class."""
    dimensions: int = Field(100, ge=1, le=512)
    """The length of the word vectors."""

    def labelled(
        self, context: Context, domain: str | None = None, **others: Any
    ) -> tuple[DataFrame, dict[str, Any]]:
        """The posts, and the library's options with the `others` that name tables read."""
        from lakemine.tables.screening import labelled, not_blank

        table = self.read_texts(context, self.label, domain)
        rules = labelled(table.find(self.label)) | not_blank(*map(table.find, listed(domain)))
        posts = context.usable(table, rules)
        options = self.library_options(context) | {"seed": self.seed}
        for name, source in (others | {"unlabelled": self.unlabelled}).items():
            if isinstance(source, str):
                other = context.read(source, self._other_options(context, name, source))
                rules = labelled(other.find(self.label)) if name == "test" else {}
                options[name] = context.usable(other, rules, may_be_empty=True)
        return posts, options

    def _other_options(self, context: Context, name: str, source: str) -> ReadOptions:
        """A second table may be in a format of its own, or be .txt files with a text a line."""
        from lakemine.tables.locations import suffix

        texts = listed(self.text, self.title)
        columns = (self.text, self.label) if name == "test" else (self.text,)
        options = self.read_options(columns=columns, text=texts, verbatim=(self.label,))
        options = self.in_own_format(source, options)
        if name == "test" or suffix(source) not in ("txt", ""):
            return options
        as_lines = ReadOptions(
            encoding=self.encoding, text=texts, verbatim=(self.label,), lines_if_txt=True
        )
        table = lakemine.read_input(context.spark, source, as_lines, context.compute.scratch)
        if table.format != "text":
            return options
        first = table.frame.take(1)[0][0] or ""
        if self.text.isdecimal():  # With no header, a table has as many fields as the position.
            return options if int(self.text) <= first.count("\t") + 1 > 1 else as_lines
        return (
            options if self.text.lower() in re.split(r'\s*[\t,;|"]\s*', first.lower()) else as_lines
        )


class Train(ClassifierJob):
    """Train a sentiment classifier on labelled texts."""

    words = "sentiment train"
    tables = ("predictions",)

    test: Annotated[float | str, Field(union_mode="left_to_right")] = 0.2
    """The share of texts held out, or a table of texts to score the model on. 0 for none."""

    def run(self, context: Context) -> Outcome:
        posts, options = self.labelled(context, test=self.test)
        result = lakemine.train_sentiment(posts, **options)
        unscored = "Trained a classifier. No rows were held out to score it."
        return reports.classifier_outcome(result, "held-out texts", unscored)


class Adapt(ClassifierJob):
    """Classify texts of a domain with no labels, by learning from labelled domains."""

    words = "sentiment adapt"
    tables = ("predictions", "sources")

    target: str
    """The texts to classify. Any labels among them only score the result."""
    domain: str | None = None
    """The input's column that names each row's domain. Without it, the input is one source."""
    method: Literal["self-training", "issd", "msd", "source"] = "self-training"
    """issd and msd use a Boltzmann machine, on the nearest source or all. source does not adapt."""

    def run(self, context: Context) -> Outcome:
        from lakemine.engine.frames import from_arrow

        posts, options = self.labelled(context, self.domain, target=self.target)
        result = lakemine.adapt_sentiment(posts, **options)
        unscored = "Classified the target's texts. They have no labels to score that by."
        outcome = reports.classifier_outcome(result, "the target's texts", unscored)
        outcome.tables["sources"] = from_arrow(context.spark, result.sources)
        rows = [
            (*list(row.values())[:3], "yes" if row["used"] else "no")
            for row in result.sources.to_pylist()
        ]
        outcome.listings.append(
            Listing("Sources, nearest to the target first", result.sources.column_names, rows)
        )
        outcome.notes.append(
            "The probabilities were tuned on the sources, and may be too sure in the target."
        )
        return outcome


class Lexicon(PostsJob, TrainingJob):
    """Rate texts by their opinion words, with no labels."""

    words = "sentiment lexicon"
    tables = ("predictions",)

    label: str | None = None
    """A column of known moods or ratings, only to score the result."""

    def run(self, context: Context) -> Outcome:
        posts = context.usable(self.read_texts(context, self.label), {})
        return reports.lexicon_outcome(
            lakemine.rate_by_lexicon(posts, **self.library_options(context))
        )
