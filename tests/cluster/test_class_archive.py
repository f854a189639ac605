"""Java's archive of classes only ever saves time."""

import os
import subprocess
import sys

import psutil
import pytest
from processes import clean_environment, last_json, wait_until

pytestmark = pytest.mark.cluster


def test_only_a_good_job_leaves_an_archive_and_a_damaged_one_is_harmless_until_renewed(tmp_path):
    cache = tmp_path / "a cache"
    (tmp_path / "links.csv").write_text("source,target\na,b\nb,c\n")

    def is_running():
        return any(str(cache) in str(p.info["cmdline"]) for p in psutil.process_iter(["cmdline"]))

    def run(*more, **variables):
        words = "links", "pagerank", "--input=links.csv", "--output=out", "--json", *more
        done = subprocess.run(
            [sys.executable, "-m", "lakemine_jobs", *words],
            env=clean_environment(XDG_CACHE_HOME=cache, **variables),
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        wait_until(lambda: not is_running(), "Java to end")
        return done

    assert run("--weight=missing").returncode == 1
    assert not list(cache.rglob("*.jsa"))
    first = last_json(run().stdout)["metrics"]
    (archive,) = cache.rglob("*.jsa")
    run(JAVA_TOOL_OPTIONS=f"-Xlog:class+load:file={tmp_path}/%p.classes")
    loaded = "".join(log.read_text() for log in tmp_path.glob("*.classes"))
    assert "org.apache.spark.SparkContext source: shared objects file" in loaded
    archive.chmod(0o600)
    with archive.open("r+b") as file:
        file.seek(archive.stat().st_size // 4)
        file.write(bytes(20 << 20))
    assert last_json(run().stdout)["metrics"] == first
    os.utime(archive.parent, (0, 0))
    run()
    assert bytes(20 << 20) not in archive.read_bytes()
