# lakemine response label --config conf/response-label.yml
input: data/campaign.csv
output: out/labelled
label: responded             # blank where the outcome is unknown
group: customer_id
exclude: [duration]
reliable: 0.7                # the share of each method's guesses that counts as reliable
# hide: 0.9                  # to try it on a table that has every label
