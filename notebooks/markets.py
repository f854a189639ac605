# Databricks notebook source
# MAGIC %md
# MAGIC # Will it close higher tomorrow?
# MAGIC These prices are generated with a pattern in them: each return echoes the one before.
# MAGIC Any DataFrame with a date and a close will do, and real ones seldom have such a pattern.

# COMMAND ----------

import lakemine
from lakemine.markets import samples

spark = lakemine.get_session()
prices = spark.createDataFrame(samples.prices())

# COMMAND ----------

# MAGIC %md
# MAGIC Each period is predicted by a model of the days before it. `method="cnn"`, the default,
# MAGIC reads the indicators as charts, and needs PyTorch.

# COMMAND ----------

result = lakemine.train_markets(prices, method="logit", compare=[], periods=2)
print(result.leaderboard)

# COMMAND ----------

# MAGIC %md
# MAGIC Each ticker's latest day, with the chance that the next one closes higher.

# COMMAND ----------

result.forecasts.select("ticker", "date", "prediction", "probability").show()
