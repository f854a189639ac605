"""The knowledge-based recommender as it is stored and served."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from lakemine.engine.ids import texts_of
from lakemine.recommend.lists import list_schema
from lakemine.recommend.needs import Attribute, Need, read_needs
from lakemine.tracking.model import Model, required


@dataclass(frozen=True)
class NeedsMatcher(Model):
    """Answers hard needs (`must`) and soft ones (`prefer`) with products, or with what to relax."""

    items: pa.Array
    names: list[str]
    values: list[pa.Array]
    """For each of `names`, every product's value as text."""
    top: int

    @property
    def inputs(self) -> pa.Schema:
        return pa.schema([required("must", pa.string()), ("prefer", pa.string())])

    @property
    def outputs(self) -> pa.Schema:
        return list_schema(self.items.type, pa.string()).append(pa.field("relax", pa.string()))

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        pairs = zip(self.names, self.values, strict=True)
        return {name.casefold(): Attribute(name, values.to_pylist()) for name, values in pairs}

    def _predict(self, table: pa.Table) -> list[Any]:
        asked = list(
            zip(*(texts_of(table[name]).to_pylist() for name in self.inputs.names), strict=True)
        )
        answers = {needs: self._answer(*needs) for needs in set(asked)}
        return pa.Table.from_pylist([answers[needs] for needs in asked], self.outputs).columns

    def _answer(self, must: str | None, prefer: str | None) -> dict[str, Any]:
        hard, soft = (read_needs(text, self.attributes) for text in (must, prefer))
        missed = ~np.array([need.met for need in hard], np.bool_).reshape(
            len(hard), len(self.items)
        )
        scores = np.ones(len(self.items))
        if sum(need.weight for need in soft):
            scores = np.average(
                [need.closeness for need in soft], 0, [need.weight for need in soft]
            )
        fitting = np.flatnonzero(~missed.any(axis=0))
        best = fitting[np.argsort(-scores[fitting], kind="stable")[: self.top]]
        return {
            "items": self.items.take(best).to_pylist(),
            "scores": scores[best].tolist(),
            "source": "needs",
            "reasons": [
                "; ".join(need.text for need in hard + soft if need.met[item]) for item in best
            ],
            "relax": None if len(fitting) else _what_to_relax(hard, missed),
        }


def _what_to_relax(needs: list[Need], missed: np.ndarray) -> str:
    """The fewest needs whose loss lets a product through, those that let most through first."""
    misses = missed.sum(axis=0)
    nearest = np.flatnonzero(misses == misses.min())
    choices = Counter(tuple(np.flatnonzero(missed[:, item])) for item in nearest)
    advice = []
    for choice, count in choices.most_common(3):
        products = nearest[missed[list(choice)][:, nearest].all(axis=0)]
        closest = products[np.sum([needs[i].closeness[products] for i in choice], axis=0).argmax()]
        relaxed = (
            f"'{needs[i].text}' (the nearest has {needs[i].attribute.written[closest]})"
            for i in choice
        )
        advice.append(f"{' and '.join(relaxed)} for {count:,} product{'s' * (count > 1)}")
    return f"Relax {', or '.join(advice)}."
