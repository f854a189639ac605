"""The family's names. Nothing heavy is imported, so that a job's settings can list them."""

from typing import Literal

Method = Literal["cnn", "logit", "mlp", "svm"]
SplitKind = Literal["walk-forward", "balanced-random"]
COMPARED: tuple[Method, ...] = ("logit", "mlp", "svm")
ALWAYS_UP = "always up"
SIGNIFICANT = 0.05
"""The p-value under which a gap is taken to be more than chance."""
PLAIN_NAMES = {
    "cnn": "chart reader",
    "logit": "logistic regression",
    "mlp": "plain neural network",
    "svm": "support vector machine",
}
