# Databricks notebook source
# MAGIC %md
# MAGIC # How many downloads does a rank mean?
# MAGIC These charts are generated. Only the Medical apps' downloads are known.

# COMMAND ----------

from pyspark.sql import functions as F

import lakemine
from lakemine.apps import samples

spark = lakemine.get_session()
charts = spark.createDataFrame(samples.charts(days=28))
ranks = charts.withColumn("downloads", F.when(charts.category == "Medical", charts.downloads))

# COMMAND ----------

# MAGIC %md
# MAGIC Their places in the overall chart give its curve, and that gives the other categories'.

# COMMAND ----------

result = lakemine.train_downloads(
    ranks, category="category", overall_rank="overall_rank", downloads="downloads", test=0
)
print(result.curves[["category", "method", "intercept", "slope"]])

# COMMAND ----------

# MAGIC %md
# MAGIC Weekly totals, checked against the downloads that were hidden. In place of the model,
# MAGIC `"iphone-2012"` gives the thesis's curves.

# COMMAND ----------

estimates = lakemine.estimate_downloads(charts, result.model, app="app", downloads="downloads")
print(estimates.errors)
