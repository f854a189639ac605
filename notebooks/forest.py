# Databricks notebook source
# MAGIC %md
# MAGIC # How much carbon did the forest gain?
# MAGIC The two scenes, the labelled polygons and the field plots are generated. On a cluster, use a
# MAGIC folder that executors can reach, such as one under /Volumes. It needs `lakemine[forest]`.

# COMMAND ----------

import tempfile

import lakemine
from lakemine.forest import samples

spark = lakemine.get_session()
folder = tempfile.TemporaryDirectory()
land = samples.landscape(folder.name)
scenes = [lakemine.open_scene(path, dem=land.dem) for path in (land.before, land.after)]

# COMMAND ----------

# MAGIC %md
# MAGIC Cover is learnt from polygons and carbon from plots, and both are tested on unseen places.
# MAGIC Each date has its own plots, since a model cannot see growth beyond those that it learnt.

# COMMAND ----------

polygons = lakemine.read_polygons(spark, land.polygons, scenes[0].grid)
cover = lakemine.train_cover(polygons, scenes[0], folds=3)
stock, carbons = lakemine.Stock(carbon="carbon"), []
for scene, path in zip(scenes, (land.plots, land.later_plots), strict=True):
    plots = spark.read.csv(path, header=True)
    carbons.append(lakemine.train_carbon(plots, stock, scene, method="svm"))
print(cover.metrics, *(carbon.metrics for carbon in carbons), sep="\n")

# COMMAND ----------

# MAGIC %md
# MAGIC Both are mapped at both dates. Standing forest was made to gain 20 tonnes a hectare.

# COMMAND ----------

covers, stocks = ([f"{folder.name}/{kind}{n}.tif" for n in (1, 2)] for kind in ("cover", "carbon"))
for scene, carbon, cover_path, stock_path in zip(scenes, carbons, covers, stocks, strict=True):
    lakemine.map_cover(spark, scene, cover.model, cover_path)
    lakemine.map_carbon(spark, scene, carbon.model, stock_path)
change = lakemine.carbon_change(spark, *stocks, *covers, f"{folder.name}/change.tif")
print(change.transitions)
folder.cleanup()
