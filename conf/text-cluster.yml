# lakemine text cluster --config conf/text-cluster.yml
input: data/complaints.csv
output: out/clusters
text: message
id: ticket
# clusters: 12
# stop_words: data/stop.txt  # a word a line, in place of the language's own
register: complaint_themes
