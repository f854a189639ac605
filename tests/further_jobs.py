"""Small inputs and options for the jobs that are not among the main ones of helpers.JOBS."""

from benchmarks.action_inputs import TINY_TABLES
from benchmarks.actions import ACTIONS, with_paths
from filings_samples import submission
from helpers import JOBS

_QUICKER = {
    "response compare": {"methods": "logit,tree", "folds": 3},
    "response label": {"folds": 3},
    "text topics": {"topics": 4},
    "markets train": {"method": "logit", "compare": "svm", "periods": 2},
}
# Those that read a table and need no model. test_connect runs `links search` with the main jobs.
FURTHER_JOBS = {
    words: action.options | _QUICKER.get(words, {})
    for words, action in ACTIONS.items()
    if action.options["input"] in TINY_TABLES
    and not action.model_from
    and words not in (*JOBS, "links search")
}


def tables():
    named = {value for options in FURTHER_JOBS.values() for value in options.values()}
    return {name: make() for name, make in TINY_TABLES.items() if name in named}


def with_files(options, folder):
    """The options, with the path of each table that they name."""
    return with_paths(options, lambda name: folder / f"{name}.csv")


def write_filing(folder):
    folder.mkdir()
    (folder / "a.txt").write_text(submission(1, "20240301"))
    return folder
