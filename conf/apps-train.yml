# lakemine apps train --config conf/apps-train.yml
input: data/app_ranks.csv    # a row for each app and day
output: out/apps
app: app
category: category
rank: rank                   # in the category's chart
overall_rank: overall_rank   # links the categories whose downloads are not known
downloads: downloads         # empty where not known
register: downloads
