# lakemine text vectorize --config conf/text-vectorize.yml
input: data/news.jsonl
output: out/vectors
text: text
id: id            # without it, the text stands beside its vector
weighting: tfidf  # or binary, or tf
ngrams: 2         # words, and pairs of them
normalise: true
