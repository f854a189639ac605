"""What the sentiment classifiers' jobs show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lakemine.reports.content import Bars, Chart, Line, Lines, Listing
from lakemine_jobs.text_reports import accuracy_headline

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from lakemine.sentiment.evaluation import Evaluation
    from lakemine.sentiment.rating import RatedPosts
    from lakemine.sentiment.training import TrainedSentiment
    from lakemine_jobs.context import Outcome

_BASELINE = "commonest class"


def classifier_outcome(result: TrainedSentiment, scored: str, unscored: str) -> Outcome:
    from lakemine.sentiment.fitting import ALL_GROUPS
    from lakemine_jobs.context import Outcome

    outcome = Outcome(
        accuracy_headline(result.metrics, scored) if result.metrics else unscored,
        {"predictions": result.predictions},
        dict(result.metrics),
        _BASELINE,
        [_reasons(result.predictions)],
        trained=(result.model, result.contest),
    )
    classes = [str(label) for label in result.model.classes.to_pylist()]
    _add_evaluation(outcome, result.evaluation, classes)
    whole = result.without[ALL_GROUPS]
    if not whole.rows:
        return outcome
    outcome.metrics["validation_accuracy"] = whole.accuracy
    added = {
        name: c.log_loss - whole.log_loss
        for name, c in result.without.items()
        if name != ALL_GROUPS
    }
    axis = "rise in validation log loss when it is left out"
    outcome.charts.append(
        Bars("What each kind of evidence adds", list(added), list(added.values()), axis)
    )
    rows = [(name, check.log_loss, check.accuracy) for name, check in result.without.items()]
    outcome.listings.append(
        Listing(
            "Validation scores without each kind of evidence",
            ["left out", "log loss", "accuracy"],
            rows,
        )
    )
    return outcome


def lexicon_outcome(result: RatedPosts) -> Outcome:
    from lakemine.sentiment.lexicon_model import MOODS
    from lakemine.tracking.contest import Contest
    from lakemine_jobs.context import Outcome

    shares = [result.metrics[f"share_{mood}"] for mood in MOODS]
    outcome = Outcome(
        "{:.0%} of the texts are negative, {:.0%} neutral and {:.0%} positive.".format(*shares),
        {"predictions": result.predictions},
        result.metrics,
        _BASELINE if result.evaluation else None,
        [_reasons(result.predictions)],
        [Bars("Moods", MOODS, shares, "share of the texts")],
        trained=(result.model, Contest("accuracy", None)),
    )
    if (covered := result.metrics["share_with_opinion_words"]) < 0.9:
        outcome.notes.append(
            f"{1 - covered:.0%} of the texts have no opinion word, and count as neutral."
        )
    if result.evaluation:
        outcome.headline += " " + accuracy_headline(result.metrics, "labelled texts")
        _add_evaluation(outcome, result.evaluation, MOODS)
    return outcome


def _reasons(predictions: DataFrame) -> Listing:
    from lakemine.sentiment.evaluation import commonest_reasons

    rows = [(name, ", ".join(words)) for name, words in commonest_reasons(predictions).items()]
    return Listing("The words that most often decide", ["prediction", "words"], rows)


def _add_evaluation(outcome: Outcome, evaluation: Evaluation, classes: Sequence[str]) -> None:
    if not evaluation.metrics:
        return
    confusion = evaluation.confusion
    counts = confusion.astype(float).tolist()
    rows = [[name, *row] for name, row in zip(classes, counts, strict=True) if any(row)]
    outcome.listings.append(
        Listing(
            "What each class's texts were taken for",
            ["true class", *(f"as {name}" for name in classes)],
            rows,
        )
    )
    recalls = {
        n: own[i] / own.sum()
        for i, (n, own) in enumerate(zip(classes, confusion, strict=True))
        if own.any()
    }
    charts: list[Chart] = [
        Bars("Recall by class", list(recalls), list(recalls.values()), "share found")
    ]
    if len(evaluation.calibration) > 1:
        stated, right = zip(*evaluation.calibration, strict=True)
        lines = [
            Line("model", stated, right),
            Line("ideal", [min(stated), 1], [min(stated), 1], True),
        ]
        charts.append(Lines("Calibration", "probability of the prediction", "share right", lines))
    outcome.charts += charts
