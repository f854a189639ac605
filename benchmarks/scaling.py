"""python -m benchmarks.scaling [NAME]: one worker against two, and 1x the rows against 10x."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import lakemine
from benchmarks import NAMES, inputs


def measure(name):
    module = import_module(f"benchmarks.{name}")
    with ProcessPoolExecutor(1) as elsewhere:  # Making the rows must not count as driver memory.
        small, large = (
            elsewhere.submit(inputs.prepare, module.MAKE, s).result()[0] for s in (1, 10)
        )
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    with tempfile.NamedTemporaryFile() as log:
        spark = lakemine.get_session("local[2]", log=Path(log.name))

    def run(folder, workers):
        compute, started = lakemine.Compute(workers, threads=1), time.perf_counter()
        module.ours(spark.read.parquet(folder), compute)
        driver = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        return time.perf_counter() - started, compute.stages[0][1], driver

    run(small, 2)
    # Peaks only ever rise, so the small input goes first and the runs in the driver last.
    runs = [run(small, 2), run(large, 2)]
    cells = []
    for folder, (_, usage, _) in zip((small, large), runs, strict=True):
        one, two = run(folder, 1)[1].iterating_seconds, usage.iterating_seconds
        cells.append(f"{one:.2f} / {two:.2f} = {one / two:.2f}x")
    cells += [" / ".join(f"{seconds:.1f}" for seconds, _, _ in runs)]
    cells += [" / ".join(str(usage.peak_memory >> 20) for _, usage, _ in runs)]
    cells += [" / ".join(str(driver) for _, _, driver in runs)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        print(
            "| Work | Iterating, 1 worker / 2 | The same at 10x | Seconds, 1x / 10x "
            "| Worker MB, 1x / 10x | Driver MB, 1x / 10x |\n|---|--:|--:|--:|--:|--:|",
            flush=True,
        )
        for name in NAMES:  # A session each, since Spark reuses its Python workers.
            subprocess.run([sys.executable, "-m", "benchmarks.scaling", name], check=True)
