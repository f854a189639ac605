"""Training a sentiment classifier on a DataFrame of labelled texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from lakemine.engine.compute import Compute
from lakemine.errors import SettingsError, require_positive
from lakemine.language.columns import TextColumns
from lakemine.language.detection import choose_columns
from lakemine.language.encoder import load_encoder
from lakemine.language.word2vec import Word2Vec
from lakemine.learners.folds import FOLD, TEST
from lakemine.learners.given import given_rows, refuse_new_classes, under_same_names
from lakemine.learners.labels import Labels, survey_labels
from lakemine.learners.splits import ROWS_COMPARED, Split
from lakemine.sentiment.corpus import Recipe
from lakemine.sentiment.evaluation import Evaluation, evaluate, log_losses
from lakemine.sentiment.fitting import Check, Fitted, fit_share
from lakemine.sentiment.inputs import split_posts, with_unlabelled, worker_rows
from lakemine.sentiment.model import SentimentModel
from lakemine.sentiment.opinions import Opinions, lexicon_of
from lakemine.tables.columns import find_column
from lakemine.tracking.contest import Contest
from lakemine.tracking.scoring import score

Objective = Literal["recall", "accuracy"]
_MOST_CLASS_WEIGHT = 5


@dataclass(frozen=True)
class TrainedSentiment:
    model: SentimentModel
    predictions: DataFrame
    """The held-out rows, with the model's columns."""
    evaluation: Evaluation
    without: dict[str, Check]
    """Validation scores, by the feature group left out."""
    contest: Contest

    @property
    def metrics(self) -> dict[str, float]:
        return self.evaluation.metrics


def train_sentiment(
    posts: DataFrame,
    text: str | int,
    label: str | int,
    *,
    title: str | int | None = None,
    language: str | None = None,
    test: float | DataFrame = 0.2,
    unlabelled: DataFrame | None = None,
    lexicon: Opinions | None = None,
    negations: Sequence[str] = (),
    encoder: str | None = None,
    objective: Objective = "recall",
    dimensions: int = Word2Vec.dimensions,
    seed: int = 0,
    compute: Compute | None = None,
) -> TrainedSentiment:
    """A logit on n-grams, word vectors and opinion words. Copies of a text share their fold.

    `test` is a share to hold out, or the rows to score on. `unlabelled` texts teach the vectors.
    """
    compute = compute or Compute()
    columns = choose_columns(posts, text, title, language)
    labels = labels_beside(posts, label, columns, objective)
    recipe = recipe_for(labels, columns, lexicon, negations, encoder, dimensions, seed)
    share = test if isinstance(test, int | float) else 0
    split = held_out = split_posts(posts, columns, share, seed)
    if not isinstance(test, int | float):
        test = under_same_names(test, [columns.text, columns.title, labels.name])
        find_column(test.columns, labels.name)
        refuse_new_classes(test, labels)
        held_out = given_rows(test, labels.name)
    rows = worker_rows(split.frame.where(F.col(FOLD) != TEST), columns, labels.index())
    rows = with_unlabelled(rows, unlabelled, columns)
    fitted, _ = compute.spread(rows, partial(fit_share, recipe=recipe), ["hash"])
    return judged(fitted, columns, labels, objective, held_out, compute)


def labels_beside(
    posts: DataFrame, label: str | int, columns: TextColumns, objective: Objective
) -> Labels:
    label = find_column(posts.columns, label)
    if label in (columns.text, columns.title):
        raise SettingsError(f"The text and the label are both the column '{label}'.")
    if objective not in ("recall", "accuracy"):
        raise SettingsError(f"objective must be recall or accuracy, but is '{objective}'.")
    return survey_labels(posts, label)


def recipe_for(
    labels: Labels,
    columns: TextColumns,
    lexicon: Opinions | None,
    negations: Sequence[str],
    encoder: str | None,
    dimensions: int,
    seed: int,
) -> Recipe:
    require_positive(dimensions=dimensions)
    return Recipe(
        len(labels.classes),
        columns.language,
        lexicon_of(columns.language, lexicon, negations),
        Word2Vec(dimensions, min_count=2, seed=seed),
        None if encoder is None else load_encoder(encoder),
    )


def judged(
    fitted: Fitted,
    columns: TextColumns,
    labels: Labels,
    objective: Objective,
    split: Split,
    compute: Compute,
) -> TrainedSentiment:
    weights = np.minimum(max(labels.counts) / np.array(labels.counts), _MOST_CLASS_WEIGHT)
    weights = weights if objective == "recall" else np.ones_like(weights)
    model = SentimentModel(columns, labels.classes, fitted.groups, fitted.logit, weights)
    held_out = split.held_out
    predictions = compute.scratch.cache(score(model, held_out, compute))
    evaluation = Evaluation({}, np.zeros((0, 0), np.int64), [])
    if labels.name in held_out.columns:
        truth = labels.under(predictions.columns[held_out.columns.index(labels.name)])
        evaluation = evaluate(predictions, truth, model)
        split = replace(split, frame=split.frame.where(labels.index().isNotNull()))
    contest = Contest(
        "log_loss",
        split.rule and split.rule | {"label": labels.name},
        higher_is_better=False,
        rows=partial(split.sample, ROWS_COMPARED),
        measure=partial(log_losses, label=labels.name),
    )
    return TrainedSentiment(model, predictions, evaluation, fitted.without, contest)
