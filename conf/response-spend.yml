# lakemine response spend --config conf/response-spend.yml
input: data/transactions.csv
output: out/spend
customer: customer_id
time: date
amount: dollar_value
promotion: 1998-01-01        # earlier purchases are what it learns from
days: 90                     # and what is spent in these days is the target
register: spend
