"""A DataFrame's columns of texts, and their language."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakemine.engine.frames import column
from lakemine.errors import SettingsError, import_extra
from lakemine.language.columns import TITLE_BREAK, TextColumns
from lakemine.language.korean import HANGUL, KOREAN
from lakemine.language.languages import ENGLISH, packages_for
from lakemine.tables.columns import as_text, find_column

_ALIASES = {"english": ENGLISH, "eng": ENGLISH, "korean": KOREAN, "kor": KOREAN, "kr": KOREAN}
_KOREAN_SHARE = 0.2


def choose_columns(
    frame: DataFrame, text: str | int, title: str | int | None, language: str | None
) -> TextColumns:
    text = find_column(frame.columns, text)
    title = None if title is None else find_column(frame.columns, title)
    if title == text:
        raise SettingsError(f"The text and the title are both the column '{text}'.")
    whole = frame.select(full_text(frame, TextColumns(text, title, ENGLISH)).alias("text"))
    return TextColumns(text, title, choose_language(whole, "text", language))


def full_text(frame: DataFrame, columns: TextColumns) -> Column:
    names = [name for name in (columns.title, columns.text) if name in frame.columns]
    return F.concat_ws(TITLE_BREAK, *(as_text(frame, name) for name in names))


def choose_language(frame: DataFrame, text: str, language: str | None) -> str:
    """The language's code. If none is given, Korean where a fifth of the texts have Hangul."""
    if language is None:
        has_hangul = column(text).cast("string").rlike(HANGUL.pattern).cast("int")
        share = frame.agg(F.avg(has_hangul)).collect()[0][0] or 0
        language = KOREAN if share >= _KOREAN_SHARE else ENGLISH
    code = re.split("[-_]", language.strip().lower())[0]
    code = _ALIASES.get(code, code)
    if not re.fullmatch("[a-z]{2}", code):
        raise SettingsError(f"language must be a code such as en, ko or de, but is '{language}'.")
    for package in packages_for(code):
        import_extra(package, "korean")
    return code
