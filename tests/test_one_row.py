"""Too little to learn from gets an answer or a reason, in every job that reads a table."""

import pandas as pd
import pytest

from further_jobs import FURTHER_JOBS, tables, with_files
from helpers import JOBS

pytestmark = pytest.mark.slow
OPTIONS = FURTHER_JOBS | {words: own | {"input": name} for words, (name, own) in JOBS.items()}


@pytest.fixture(scope="module")
def samples(generated):
    return {name: pd.read_csv(path, dtype=str) for name, path in generated.items()} | tables()


@pytest.mark.parametrize("words", OPTIONS)
def test_one_row_beside_missing_and_infinite_ones(job, samples, tmp_path, capsys, words):
    options = OPTIONS[words]
    for name in samples.keys() & set(options.values()):
        samples[name].to_csv(tmp_path / f"{name}.csv", index=False)
    rows = samples[options["input"]][:1]
    odd = pd.DataFrame([[mark] * rows.shape[1] for mark in ("NaN", "-inf")], columns=rows.columns)
    pd.concat([rows, odd]).to_csv(tmp_path / "one.csv", index=False)
    files = with_files(options, tmp_path) | {"input": tmp_path / "one.csv"}
    try:
        result = job(words, **files, header=True, max_rejected=1, output=tmp_path / "out")
    except SystemExit:
        message = capsys.readouterr().err.splitlines()[-1]
        assert message.startswith("lakemine: ")
        assert "--verbose" not in message  # That is said only of an error that nobody foresaw.
    else:
        others = sum(len(samples[options[key]]) for key in options.keys() & {"target"})
        assert result["used_rows"] + result["rejected_rows"] == 3 + others
