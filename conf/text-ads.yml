# lakemine text ads --config conf/text-ads.yml
input: data/pages.jsonl
output: out/ads
text: text
id: url
ads: data/ads.csv  # such as: hybrid,"car; electric; environment"
ad: ad
keywords: keywords
top: 3
register: ad_matcher
