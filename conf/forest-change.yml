# lakemine forest change --config conf/forest-change.yml
input: out/1991/forest_carbon.tif
after: out/2010/forest_carbon.tif
cover_before: out/1991/cover.tif
cover_after: out/2010/cover.tif
forest: [forest]                 # the classes that hold carbon
output: out/change
