# lakemine forest indices --config conf/forest-indices.yml
input: data/etm_2002-07-20.tif   # with a Landsat MTL file here, leave out all that follows dem
output: out/forest
dem: data/dem.tif
bands: [1, 2, 3, 4, 5, 8]        # blue, green, red, NIR, SWIR 1, SWIR 2
gains: [0.77569, 0.79569, 0.61922, 0.63725, 0.12573, 0.04373]
offsets: [-6.2, -6.4, -5.0, -5.1, -1.0, -0.35]
sensor: etm                      # these three turn radiance into reflectance
date: 2002-07-20
sun_elevation: 61.4
