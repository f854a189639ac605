"""What every tabular learner is given, and what it gives back.

A learner is a function from a `Lesson` to a `Fit`. Every worker calls it with its own rows, and
all get the same predictor.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lakemine.engine.blocks import Blocks
from lakemine.engine.worker import Worker
from lakemine.errors import SettingsError
from lakemine.learners.encoding import Encoder
from lakemine.learners.logit import Examples, losses_and_slopes
from lakemine.learners.sampling import common_examples

REGRESSION = 0
_MOST_ROWS_TO_TUNE_ON = 10_000
_SMALLEST_SHARE = 1e-4


class Predictor(ABC):
    """Subclasses are dataclasses of arrays, and are stored as they are."""

    @abstractmethod
    def margins(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        """A column for each class. Two classes share one, and a regression has its value."""

    def effects(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        """What each field adds to the last margin: here, against a typical value in its place."""
        whole, effects = self.margins(codes, encoder)[:, -1], np.empty_like(codes)
        for index in range(codes.shape[1]):
            plain = codes.copy()
            plain[:, index] = 0  # The mean of a number, and the commonest level of a category.
            effects[:, index] = whole - self.margins(plain, encoder)[:, -1]
        return effects

    @property
    def packages(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    setting: float
    """The one amount that the learner tunes, such as its trees or its penalty."""


@dataclass(frozen=True)
class Lesson:
    worker: Worker
    encoder: Encoder
    classes: int
    """How many there are, or REGRESSION."""
    train: Sequence[Blocks[Examples]]
    """As `Encoder.codes` gives them."""
    validation: Blocks[Examples] | None = None
    """Where given, it chooses the setting."""
    setting: float | None = None
    """From an earlier fit. With neither this nor validation rows, a learner has its default."""
    seed: int = 0
    name: str = "learner"
    """Tells this fit's checkpoints from the others of the same training."""
    notes: list[str] = field(default_factory=list)
    """What the user should know, such as that only a sample was learnt from."""

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    def blocks(self) -> Iterator[Examples]:
        return (block for blocks in self.train for block in blocks)

    def rows(self) -> int:
        return int(self.worker.group.total(sum(len(block.labels) for block in self.blocks()))[0])

    def sample(self, most: int) -> Examples:
        """The same training rows on every worker: all of them, or about `most`."""
        if (rows := self.rows()) > most:
            self.notes.append(f"learnt from a sample of about {most:,} of the {rows:,} rows")
        return common_examples(self.worker.group, self.train, most, self.seed)

    def tune(
        self, make: Callable[[float], Predictor], settings: Sequence[float], default: float
    ) -> Fit:
        """Tries the settings in turn, for as long as the validation loss falls."""
        if self.validation is None:
            return Fit(make(self.setting or default), self.setting or default)
        group = self.worker.group
        rows = common_examples(group, [self.validation], _MOST_ROWS_TO_TUNE_ON, self.seed)
        fits, losses = [], [np.inf]
        for setting in settings:
            fit = Fit(make(setting), setting)
            loss = mean_loss(fit.predictor.margins(rows.features, self.encoder), rows, self.classes)
            losses.append(group.from_first(np.array([loss]))[0])
            if losses[-1] >= losses[-2]:
                break
            fits = [fit]
        return fits[0]

    def tuned_then_refitted(self, learner: "Learner", *more: Blocks[Examples]) -> Fit:
        """The validation rows choose the setting, and are then learnt from too, as are `more`."""
        assert self.validation is not None
        setting = learner(replace(self, name=f"{self.name}-tuning", notes=[])).setting
        everything = [*self.train, self.validation, *more]
        return learner(replace(self, train=everything, validation=None, setting=setting))

    def need_classes(self, learner: str) -> None:
        if self.classes == REGRESSION:
            raise SettingsError(f"{learner} predicts classes, not amounts.")


Learner = Callable[[Lesson], Fit]


def errors_of(
    margins: np.ndarray, labels: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log loss or half its squared error, and the derivative by each margin."""
    if classes != REGRESSION:
        return losses_and_slopes(margins, labels)
    slopes = margins.astype(np.float64) - labels[:, None]
    return slopes[:, 0] ** 2 / 2, slopes


def mean_loss(margins: np.ndarray, rows: Examples, classes: int) -> float:
    return float(np.average(errors_of(margins, rows.labels, classes)[0], weights=rows.weights))


def targets_of(labels: np.ndarray, classes: int) -> np.ndarray:
    """What is averaged over similar rows: a 1 in the class's column, or the amount."""
    if classes == REGRESSION:
        return labels.astype(np.float32)[:, None]
    return np.eye(classes, dtype=np.float32)[labels][:, 1 if classes == 2 else 0 :]


def margins_of(means: np.ndarray, classes: int) -> np.ndarray:
    """From averages of `targets_of`."""
    if classes == REGRESSION:
        return means
    shares = np.clip(means, _SMALLEST_SHARE, 1 - _SMALLEST_SHARE)
    return np.log(shares / (1 - shares) if classes == 2 else shares)
