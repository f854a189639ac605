"""An archive of the classes that a job loaded, which spares later jobs a third of their start.

Java writes it as it exits, and passes over one that is damaged or made from other jars. Each is
removed after a month, which renews a damaged one and clears those of former installations.
"""

import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pyspark.find_spark_home import _find_spark_home
from pyspark.sql import SparkSession

from lakemine.engine.caches import cache_folder
from lakemine.engine.cluster import is_local, setting

_WRITE, _QUIET = "-XX:ArchiveClassesAtExit", "-Xlog:cds*=off"
_LIFETIME_SECONDS = 30 * 86400


def archive_options(java: str, may_write: bool) -> str:
    """Java's options to use the archive, or else to write it."""
    _remove_old_archives()
    archive = _archive(java)
    if os.path.isfile(archive):
        return f'-XX:SharedArchiveFile="{archive}" -XX:+VerifySharedSpaces {_QUIET}'
    # A folder with no archive marks a Java or a class path that cannot have one.
    if may_write and not os.path.exists(archive.parent) and _can_write(java):
        return f'{_WRITE}="{archive}" {_QUIET}'
    return ""


def keep_classes(spark: SparkSession) -> None:
    """Makes the archive's folder. So a job that fails, having loaded few classes, leaves none."""
    options = setting(spark, "spark.driver.defaultJavaOptions") if is_local(spark) else ""
    if archive := options.partition(f'{_WRITE}="')[2].partition('"')[0]:
        with suppress(OSError):
            Path(archive).parent.mkdir()


def _remove_old_archives() -> None:
    with suppress(OSError):  # Another job may be removing them too.
        for folder in cache_folder().glob("classes-*"):
            if time.time() - folder.stat().st_mtime > _LIFETIME_SECONDS:
                shutil.rmtree(folder)


def _archive(java: str) -> Path:
    made_from = (os.path.realpath(path) for path in (java, Path(_find_spark_home(), "jars")))
    version = repr([(path, os.path.getmtime(path)) for path in made_from if os.path.exists(path)])
    version += repr([os.environ.get(name) for name in ("SPARK_CONF_DIR", "HADOOP_CONF_DIR")])
    return cache_folder() / f"classes-{hashlib.sha256(version.encode()).hexdigest()[:16]}/java.jsa"


def _can_write(java: str) -> bool:
    """A Java that has no archive of its own classes would refuse to start."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
            # As with a heap of over 32 GB.
            trial = [java, "-XX:-UseCompressedOops", f"{_WRITE}={folder}/trial.jsa", "-version"]
            return subprocess.run(trial, capture_output=True, check=False).returncode == 0
    except OSError:
        return False
