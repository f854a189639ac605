"""python bare_job.py INPUT OUTPUT [KEY=VALUE ...]: what any job costs, with no lakemine in it."""

import sys

from pyspark.sql import SparkSession

source, output, *settings = sys.argv[1:]
spark = SparkSession.builder.config(map=dict(pair.split("=", 1) for pair in settings)).getOrCreate()
form = "csv" if source.endswith(".csv") else "binaryFile"
spark.read.load(source, form, header=True).write.save(output, "delta", "overwrite")
