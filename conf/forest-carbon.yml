# lakemine forest carbon --config conf/forest-carbon.yml
input: data/scene_1991
output: out/1991
prefix: forest_                  # forest cover has its own predictions table there
dem: data/dem.tif
cover: out/1991/cover.tif        # only forest holds carbon
plots: data/plots.csv
x: longitude
y: latitude
crs: EPSG:4326
volume: growing_stock            # cubic metres a hectare
density: wood_density            # a factor is a column or a number: use your inventory's own
expansion: 1.3
root_ratio: 0.25
carbon_fraction: 0.5
register: carbon
