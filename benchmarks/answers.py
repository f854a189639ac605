"""python -m benchmarks.answers URI ROWS.parquet: times a loaded model, and prints JSON.

This imports no lakemine, so that the model runs the code that it carries, as it does for users.
"""

import json
import statistics
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq

_CALLS = 50
_ENOUGH_SECONDS = 1


def time_answers(prepare, ask, rows):
    """`ask` takes what `prepare` makes of an Arrow table, and only `ask` is timed.

    The batch grows tenfold until it takes a second or has all the rows.
    """

    def seconds(part):
        question = prepare(part)
        started = time.perf_counter()
        ask(question)
        return time.perf_counter() - started

    first = seconds(rows[:1])
    one = statistics.median(seconds(rows.slice(n % len(rows), 1)) for n in range(_CALLS))
    size = 100
    while (batch := seconds(rows[:size])) < _ENOUGH_SECONDS and size < len(rows):
        size *= 10
    size = min(size, len(rows))
    return {"first": first, "one": one, "rows": size, "batch": min(batch, seconds(rows[:size]))}


def main(uri, path):
    started = time.perf_counter()
    import mlflow.pyfunc

    imported = time.perf_counter()
    model = mlflow.pyfunc.load_model(uri)
    times = {"start": imported - started, "load": time.perf_counter() - imported}
    print(json.dumps(times | time_answers(pa.Table.to_pandas, model.predict, pq.read_table(path))))


if __name__ == "__main__":
    main(*sys.argv[1:])
