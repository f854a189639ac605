# lakemine text senses --config conf/text-senses.yml
input: data/sentences.csv
output: out/senses
text: sentence
word: word
sense: sense                     # rows with none are tagged
dictionary: data/dictionary.csv  # word, sense, gloss, examples
register: senses
