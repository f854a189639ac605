# lakemine text classify --config conf/text-classify.yml
input: data/messages.csv
output: out/spam
text: text
label: label
# separator: ";"  # where a text has several labels in one string
test: 0.2         # the share of texts held out, or a table of them
register: spam
