"""What the family's stored models share, and what a worker sends back with one."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lakemine.language.columns import TextColumns
from lakemine.language.stems import Reader, Words
from lakemine.language.terms import Terms
from lakemine.tracking.model import Model

NAMES, SCORES = pa.list_(pa.string()), pa.list_(pa.float32())


@dataclass(frozen=True)
class TextModel(Model):
    columns: TextColumns
    reader: Reader
    terms: Terms

    @property
    def inputs(self) -> pa.Schema:
        return self.columns.schema

    @property
    def packages(self) -> list[str]:
        return self.reader.packages

    def read(self, table: pa.Table) -> Words:
        return self.reader.read(self.columns.texts(table))


@dataclass(frozen=True)
class WordsModel(TextModel):
    """One whose answers depend on the text alone."""

    def _predict(self, table: pa.Table) -> list[Any]:
        return self.answers(self.read(table))

    @abstractmethod
    def answers(self, words: Words) -> list[Any]:
        """The output columns. Workers call this on the words that they have trained on."""


@dataclass(frozen=True)
class Fitted:
    model: Any
    summary: pa.Table
    """A row for each term, topic, class or whatever else the model is made of."""
    metrics: dict[str, float]
    comparison: pa.Table | None = None
    """A row for each method or setting that was tried."""
