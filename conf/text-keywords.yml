# lakemine text keywords --config conf/text-keywords.yml
input: data/papers.jsonl
output: out/keywords
text: abstract
title: title
keywords: keywords  # papers with none are given some
top: 5
register: keywords
