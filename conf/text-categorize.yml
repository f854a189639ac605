# lakemine text categorize --config conf/text-categorize.yml
input: data/news.jsonl
output: out/categories
text: text
id: id
label: section
top: 3
# threshold: 0.2  # by default chosen on held-out texts
register: sections
