"""The ways to ask a stored model. Each runs it in a fresh process, and gives its times."""

import json
import sys
import time
from contextlib import closing
from http.client import HTTPConnection

import mlflow
import pyarrow.parquet as pq

from benchmarks.answers import time_answers
from benchmarks.callers import ROOT, environment, output_of
from tests.cluster.processes import LOOPBACK, free_port, last_json, running, wait_until


def loaded(uri, rows, folder):
    pq.write_table(rows, path := folder / "questions.parquet")
    command = [sys.executable, "-m", "benchmarks.answers", uri, path]
    return last_json(output_of(command, ROOT, MLFLOW_TRACKING_URI=mlflow.get_tracking_uri()))


def served(uri, rows, folder):
    port, started = free_port(), time.perf_counter()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "--env-manager=local"]
    command += ["-m", uri, "-h", LOOPBACK, "-p", port]
    variables = environment(MLFLOW_TRACKING_URI=mlflow.get_tracking_uri())

    def request(path, body=None):
        with closing(HTTPConnection(LOOPBACK, port, timeout=120)) as server:
            server.request(
                "POST" if body else "GET", path, body, {"Content-Type": "application/json"}
            )
            reply = server.getresponse()
            if (text := reply.read()) and reply.status != 200:
                raise RuntimeError(text.decode())
        return reply.status == 200

    with running(command, folder / "server.log", port, cwd=folder, env=variables):
        wait_until(lambda: request("/ping"), "the model server", pause=0.05)
        times = {"start": time.perf_counter() - started}
        return times | time_answers(_body, lambda body: request("/invocations", body), rows)


def _body(rows):
    return json.dumps({"dataframe_records": rows.to_pylist()}, default=str).encode()
