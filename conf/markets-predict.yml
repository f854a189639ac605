# lakemine markets predict --config conf/markets-predict.yml
input: data/kospi200.csv     # at least 22 days of each ticker
output: out/tomorrow
model: models:/direction@champion
