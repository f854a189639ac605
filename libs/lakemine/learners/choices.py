"""The learners' names. Nothing heavy is imported, so that a job's settings can list them."""

from typing import Literal

Method = Literal[
    "auto",
    "blend",
    "logit",
    "boosting",
    "shallow-boosting",
    "deep-boosting",
    "tree",
    "bagging",
    "forest",
    "adaboost",
    "svm",
    "knn",
    "cbr",
    "mlp",
    "mlp-dropout",
    "cnn",
    "cnn-dropout",
    "lstm",
    "lstm-dropout",
]
Metric = Literal["auc", "average_precision", "top_decile_lift", "log_loss", "f1"]
COMPARED = ("logit", "tree", "forest", "boosting", "cbr")
SEMI_SUPERVISED = ("propagation", "co-training", "fusion")
RESPONDER_SHARE = "responder_share"
"""A leaderboard's column, where methods are compared at several of them."""
