# lakemine apps estimate --config conf/apps-estimate.yml
input: data/app_ranks.csv
output: out/apps
prefix: thesis_
app: app                     # for weekly totals
rank: rank                   # empty where the app is unranked
time: date
category: category
preset: iphone-2012          # or, for your own curves, model: models:/downloads@champion
