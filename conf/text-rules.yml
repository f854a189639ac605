# lakemine text rules --config conf/text-rules.yml
input: data/papers.jsonl
output: out/rules
keywords: keywords  # or give text, to use each text's best words
min_support: 0.002
min_confidence: 0.5
