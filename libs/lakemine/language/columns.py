"""The columns that a model's texts come from."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from lakemine.engine.ids import Values, texts_of
from lakemine.tracking.model import required

TITLE_BREAK = " "


@dataclass(frozen=True)
class TextColumns:
    text: str
    title: str | None
    language: str

    @property
    def schema(self) -> pa.Schema:
        titles = [pa.field(self.title, pa.string())] if self.title else []
        return pa.schema([required(self.text, pa.string()), *titles])

    def texts(self, table: pa.Table) -> pa.Array:
        names = [name for name in (self.title, self.text) if name in table.column_names]
        return pc.binary_join_element_wise(*(_joined(table[name]) for name in names), TITLE_BREAK)


def _joined(texts: Values) -> pa.Array:
    """A list of words is read as they would be with spaces between."""
    if pa.types.is_list(texts.type):
        texts = pa.array(" ".join(str(w) for w in t or () if w) for t in texts.to_pylist())
    return texts_of(texts).fill_null("")
