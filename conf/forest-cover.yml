# lakemine forest cover --config conf/forest-cover.yml
input: data/scene_1991           # a folder with an MTL file and its bands
output: out/1991
dem: data/dem.tif
labels: data/polygons.geojson
label: class
method: forest                   # or svm
register: land_cover
