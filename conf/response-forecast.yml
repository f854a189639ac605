# lakemine response forecast --config conf/response-forecast.yml
input: data/transactions.csv
output: out/forecast
model: models:/spend@champion
customer: customer_id
time: date
amount: dollar_value
# promotion: 2025-03-01  # The first day to predict; by default the day after the last transaction.
