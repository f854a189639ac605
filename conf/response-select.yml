# lakemine response select --config conf/response-select.yml
input: data/campaign.csv
output: out/selected
label: responded
group: customer_id
exclude: [duration]
searches: [improved-sffs, rfe, genetic]   # validation rows pick among them
keep: [age]                  # in every subset
max_columns: 10
register: deposits-small
