# lakemine text topics --config conf/text-topics.yml
input: data/news.jsonl
output: out/topics
text: text
title: title
id: id
topics: 20  # leave it out to have it chosen
register: news_topics
