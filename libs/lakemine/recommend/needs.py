"""A customer's needs, such as `RAM >= 16GB; Company = Dell|HP; low Price`, against products."""

import difflib
import operator
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from lakemine.errors import DataError

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_NEED = re.compile(
    r"(?:(?P<weight>\d+(?:\.\d+)?)\s*\*\s*)?"
    r"(?:(?P<name>.+?)\s*(?P<test><=|>=|!=|==?|<|>|~)\s*(?P<value>.+)|(?P<end>low|high)\s+(?P<of>.+))",
    re.IGNORECASE,
)
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"  # Any other comma, as in 0,750, is a decimal mark.
_AMOUNT = rf"^\s*[$€£]?\s*([-+]?(?:{_THOUSANDS}|\d+)(?:[.,]\d+)?(?:e[-+]?\d+)?)\s*([a-z]*)"
# Each unit's quantity, and its size in that quantity's smallest unit.
_UNITS = {
    unit: (names, size)
    for names, sizes in {
        "kb mb gb tb": (1, 1024, 1024**2, 1024**3),
        "g kg lb": (1, 1000, 453.592),
        "mhz ghz": (1, 1000),
        "mm cm m": (1, 10, 1000),
        "ml l": (1, 1000),
    }.items()
    for unit, size in zip(names.split(), sizes, strict=True)
}


class Attribute:
    """A column of products, as text and as amounts in its commonest unit."""

    def __init__(self, name: str, values: list[str | None]) -> None:
        self.name, self.written = name, values

    @cached_property
    def texts(self) -> pd.Series:
        return pd.Series(self.written, dtype=object).fillna("").str.strip().str.casefold()

    @cached_property
    def amounts(self) -> np.ndarray:
        codes, distinct = pd.factorize(self.texts)
        return np.array([self.amount(text) for text in distinct])[codes]

    @cached_property
    def _unit(self) -> str:
        units: Counter[str] = Counter()
        for text, count in Counter(self.texts).items():
            if match := re.match(_AMOUNT, text):
                units[match[2]] += count
        return max(units, key=units.__getitem__, default="")

    def amount(self, text: str) -> float:
        """NaN where the text starts with no number, or with one in a unit of another kind."""
        if (match := re.match(_AMOUNT, text.casefold())) is None:
            return np.nan
        digits = re.sub(rf"^[-+]?{_THOUSANDS}\b", lambda whole: whole[0].replace(",", ""), match[1])
        number = float(digits.replace(",", "."))
        if match[2] in ("", self._unit) or not self._unit:
            return number
        (quantity, size), (own_quantity, own_size) = (
            _UNITS.get(u, (u, 1)) for u in (match[2], self._unit)
        )
        # Unrounded, 2.01 kg would be a hair under 2010 g.
        return float(f"{number * size / own_size:.15g}") if quantity == own_quantity else np.nan


@dataclass(frozen=True)
class Need:
    text: str
    weight: float
    met: np.ndarray
    """For each product, whether it meets the need."""
    closeness: np.ndarray
    """1 where it is met, and up to a half for a near miss."""
    attribute: Attribute


def read_needs(text: str | None, attributes: dict[str, Attribute]) -> list[Need]:
    return [
        _read_need(part.strip(), attributes) for part in (text or "").split(";") if part.strip()
    ]


def _read_need(text: str, attributes: dict[str, Attribute]) -> Need:
    if (parts := _NEED.fullmatch(text)) is None:
        raise DataError(f"The need '{text}' must be like 'RAM >= 16', 'OS ~ linux' or 'low Price'.")
    name = (parts["name"] or parts["of"]).strip()
    if (attribute := attributes.get(name.casefold())) is None:
        close = difflib.get_close_matches(name, [a.name for a in attributes.values()], cutoff=0)
        raise DataError(
            f"The need '{text}' names no column of the products. Did you mean '{close[0]}'?"
        )
    test, amounts = parts["test"], attribute.amounts
    if test in _COMPARISONS or parts["end"]:
        if np.isnan(amounts).mean() > 0.5:
            raise DataError(f"The need '{text}' compares amounts, but '{name}' holds words.")
        met, closeness = (
            _by_rank(amounts, parts["end"])
            if parts["end"]
            else _by_limit(attribute, test, parts["value"], text)
        )
    else:
        wanted = [value.strip().casefold() for value in parts["value"].split("|")]
        met = np.logical_or.reduce([_matches(attribute, value, test == "~") for value in wanted])
        met = ~met & (attribute.texts != "").to_numpy() if test == "!=" else met
        closeness = met * 1.0
    return Need(text, float(parts["weight"] or 1), met, closeness, attribute)


def _matches(attribute: Attribute, value: str, anywhere: bool) -> np.ndarray:
    if anywhere:
        return attribute.texts.str.contains(value, regex=False).to_numpy()
    same_amount = (
        attribute.amounts == attribute.amount(value) if re.fullmatch(_AMOUNT, value) else False
    )
    return (attribute.texts == value).to_numpy() | same_amount


def _by_limit(
    attribute: Attribute, test: str, value: str, text: str
) -> tuple[np.ndarray, np.ndarray]:
    limit, amounts = attribute.amount(value), attribute.amounts
    if np.isnan(limit) or not re.fullmatch(_AMOUNT, value.strip().casefold()):
        raise DataError(
            f"The need '{text}' must end in a number, in a unit that '{attribute.name}' has."
        )
    met = _COMPARISONS[test](amounts, limit)
    misses = np.abs(amounts - limit) / (np.nanstd(amounts) or 1)
    return met, np.where(met, 1, np.nan_to_num(0.5 * np.exp(-misses)))


def _by_rank(amounts: np.ndarray, end: str) -> tuple[np.ndarray, np.ndarray]:
    """Met by the better half of the products."""
    ranks = rankdata(amounts if end.lower() == "high" else -amounts, nan_policy="omit")
    closeness = np.nan_to_num(ranks / np.nanmax(ranks))
    return closeness > 0.5, closeness
