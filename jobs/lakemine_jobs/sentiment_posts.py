"""What the jobs that read opinions from posts share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lakemine.tables.options import ReadOptions
from lakemine_jobs.settings import Names
from lakemine_jobs.text_reading import TextsJob, WithLanguage, WithTitle

if TYPE_CHECKING:
    from lakemine_jobs.context import Context


class PostsJob(WithLanguage, WithTitle, TextsJob):
    lexicon: str | None = None
    """A table of opinion words, then their scores or moods. By default VADER's, in English."""
    positive_words: str | None = None
    """A file with a positive word or phrase on each line, to use as the lexicon."""
    negative_words: str | None = None
    """The same for negative words."""
    negations: Names = []  # noqa: RUF012
    """Words that turn the next opinion word around, beyond those known in English and Korean."""

    def library_options(self, context: Context) -> dict[str, Any]:
        options = super().library_options(context)
        del options["positive_words"], options["negative_words"]
        return options | {"lexicon": self._opinions(context)}

    def _opinions(self, context: Context) -> list[tuple[str, float]] | None:
        from lakemine.sentiment.opinions import listed_words, opinion_entries

        entries = []
        if self.lexicon:
            options = ReadOptions(encoding=self.encoding, text=("1",), data_if_unclear=True)
            entries += opinion_entries(context.read(self.lexicon, options).whole())
        for source, score in (self.positive_words, 1.0), (self.negative_words, -1.0):
            if source:
                lines = context.read(source, ReadOptions("text", encoding=self.encoding)).frame
                entries += [(word, score) for word in listed_words(lines)]
        return entries if self.lexicon or self.positive_words or self.negative_words else None
