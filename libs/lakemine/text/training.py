"""Learning classes, keywords, categories and senses from a DataFrame of labelled texts.

In each function `test` is a share to hold out, or the rows to score on. Copies of a text share
their fold. A list of labels is an array, or text that `separator` or the usual marks divide.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.engine.frames import column
from lakemine.errors import DataError, SettingsError, require_positive
from lakemine.language.detection import choose_columns
from lakemine.learners.folds import FOLD, TRAIN
from lakemine.learners.given import refuse_new_classes
from lakemine.learners.labels import survey_labels
from lakemine.tables.columns import as_id, find_column, is_blank, is_unlabelled, match_column
from lakemine.text.categories import CATEGORIES, Categorizer, categories_share
from lakemine.text.classifier import Classifier
from lakemine.text.corpus import Reading
from lakemine.text.defaults import LIMITS
from lakemine.text.fitting import classify_share
from lakemine.text.folds import Folds, Test
from lakemine.text.inputs import Mined, Source, as_list, has_lists, is_empty
from lakemine.text.keywords import KeywordModel, keywords_share
from lakemine.text.sense_fitting import METHODS, senses_share
from lakemine.text.senses import Method, SenseTagger


def train_classifier(
    documents: DataFrame,
    text: str | int,
    label: str | int,
    *,
    title: str | int | None = None,
    language: str | None = None,
    separator: str | None = None,
    characters: bool | None = None,
    test: Test = 0.2,
    seed: int = 0,
    compute: Compute | None = None,
) -> Mined[Classifier]:
    """A logit on TF-IDF. Texts may have several labels, as arrays or with a `separator`."""
    label = find_column(documents.columns, label)
    columns = choose_columns(documents, text, title, language)
    folds = Folds.of(documents, columns, label, test, seed)
    reading = Reading.of_every_token(columns, LIMITS["classify"])
    work = partial(classify_share, reading=reading, characters=characters)
    if separator or has_lists(documents, label):
        lists = partial(as_list, name=label, separator=separator)
        work = partial(work, classes=None)
        return folds.trained(work, folds.rows(label=lists), folds.contest(lists), compute)
    labels = survey_labels(documents, label)
    if folds.given is not None:
        refuse_new_classes(folds.given.frame, labels)
    names = F.array(*(F.lit(str(value)) for value in labels.classes.to_pylist()))
    contest = folds.contest(lambda _: F.array(names[labels.index().cast("int")]))
    rows = folds.rows(label=lambda _: labels.index())
    return folds.trained(partial(work, classes=labels.classes), rows, contest, compute)


def train_keywords(
    documents: DataFrame,
    text: str | int,
    keywords: str | int,
    *,
    title: str | int | None = None,
    language: str | None = None,
    stop_words: Sequence[str] | None = None,
    separator: str | None = None,
    top: int = 5,
    test: Test = 0.2,
    seed: int = 0,
    compute: Compute | None = None,
) -> Mined[KeywordModel]:
    """IVSM. Texts with no keywords are held out, and so get some."""
    require_positive(top=top)
    label = find_column(documents.columns, keywords)
    lists = partial(as_list, name=label, separator=separator)
    columns = choose_columns(documents, text, title, language)
    folds = Folds.of(documents, columns, label, test, seed)
    folds = folds.holding_out(is_empty(lists(documents)))
    reading = Reading.of(columns, LIMITS["keywords"], stop_words)
    work = partial(keywords_share, reading=reading, top=top)
    return folds.trained(work, folds.rows(label=lists), folds.contest(lists), compute)


def train_categories(
    documents: DataFrame,
    text: str | int,
    label: str | int,
    *,
    title: str | int | None = None,
    id: str | int | None = None,
    language: str | None = None,
    stop_words: Sequence[str] | None = None,
    separator: str | None = None,
    topics: int | None = None,
    threshold: float | None = None,
    top: int = 3,
    test: Test = 0.2,
    seed: int = 0,
    compute: Compute | None = None,
) -> Mined[Categorizer]:
    """Learns from the texts with one category, and gives every text up to `top`.

    Each category is a topic, unless `topics` asks for that many from LDA.
    """
    require_positive(top=top, topics=topics, threshold=threshold)
    label = find_column(documents.columns, label)
    source = Source.of(documents, choose_columns(documents, text, title, language), id)

    def lists(frame: DataFrame) -> Column:
        if separator or has_lists(frame, label):
            return as_list(frame, label, separator)
        return F.array(_single(frame, label))  # "Arts, Culture" is one category.

    folds = Folds.of(documents, source.columns, label, test, seed)
    own = lists(documents)
    if folds.given is None:
        folds = folds.holding_out(F.size(F.array_distinct(F.array_remove(own, ""))) > 1)
    rows = replace(source, frame=folds.own.frame).rows(label=own, answer=F.lit(True))
    if folds.given is not None:
        frame = folds.given.frame
        given = Source(frame, source.columns, None).rows(label=lists(frame), answer=F.lit(False))
        rows = rows.unionByName(given.drop("id"), allowMissingColumns=True)
    reading = Reading.of(source.columns, LIMITS["categorize"], stop_words)
    work = partial(
        categories_share, reading=reading, count=topics, threshold=threshold, top=top, seed=seed
    )
    fitted, answers = source.spread(work, rows, CATEGORIES, compute)
    return Mined.of(fitted, answers, folds.contest(lists, "categories"))


def train_senses(
    documents: DataFrame,
    text: str | int,
    word: str | int,
    sense: str | int | None = None,
    *,
    dictionary: DataFrame | None = None,
    language: str | None = None,
    method: Method = "bayes",
    test: Test = 0.2,
    seed: int = 0,
    compute: Compute | None = None,
) -> Mined[SenseTagger]:
    """Each row is a text and a `word` in it. Rows with no `sense` are held out, and so get one.

    `dictionary` has the columns word and sense, and gloss or examples or both.
    """
    if method not in METHODS:
        raise SettingsError(f"method must be bayes or vectors, but is '{method}'.")
    if sense is None and dictionary is None:
        raise SettingsError("Senses are learnt from a column of senses or a dictionary: give one.")
    word = find_column(documents.columns, word)
    label = None if sense is None else find_column(documents.columns, sense)
    columns = choose_columns(documents, text, None, language)
    if word in (columns.text, label):
        raise SettingsError(f"The column '{word}' of words cannot also be the texts or the senses.")

    def senses(frame: DataFrame) -> Column:
        if label is None:
            return F.lit(None).cast("string")
        return _single(frame, label)

    folds = Folds.of(documents, columns, label, test, seed, word)
    folds = folds.holding_out(senses(documents).isNull())
    rows = folds.rows(
        label=senses, word=lambda _: column(word).cast("string"), listed=lambda _: F.lit(False)
    )
    if dictionary is not None:
        rows = rows.unionByName(_dictionary_rows(dictionary))
    reading = Reading.of_every_token(columns, LIMITS["senses"])
    work = partial(senses_share, reading=reading, word_column=word, method=method)
    return folds.trained(work, rows, folds.contest(lambda frame: F.array(senses(frame))), compute)


def _dictionary_rows(dictionary: DataFrame) -> DataFrame:
    """A sense-tagged corpus, with a text for each gloss and each example."""
    word, sense = (find_column(dictionary.columns, name) for name in ("word", "sense"))
    gloss, examples = (match_column(dictionary.columns, name) for name in ("gloss", "examples"))
    texts = [F.array(column(gloss).cast("string"))] if gloss else []
    if examples:
        texts.append(F.coalesce(as_list(dictionary, examples, "|"), F.array(F.lit(""))))
    if not texts:
        raise DataError("The dictionary needs the column 'gloss' or 'examples'.")
    if not dictionary.where(is_blank(word) | is_blank(sense)).isEmpty():
        raise DataError("Every row of the dictionary needs a word and a sense.")
    rows = dictionary.select(
        F.explode(F.concat(*texts)).alias("text"),
        as_id(dictionary, sense, "string").alias("label"),
        column(word).cast("string").alias("word"),
    )
    others = {"hash": F.xxhash64("text"), "listed": F.lit(True), FOLD: F.lit(TRAIN).cast("byte")}
    return rows.where(~is_blank("text")).withColumns(others)


def _single(frame: DataFrame, name: str) -> Column:
    return F.when(~is_unlabelled(name), as_id(frame, name, "string"))
