# lakemine markets train --config conf/markets-train.yml
input: data/kospi200.csv     # date, high, low and close; a ticker column tells series apart
output: out/markets
start: 2009-01-01            # earlier prices serve only as history
end: 2016-12-31
method: cnn                  # needs lakemine[deep], as does mlp
compare: [logit, mlp, svm]
split: walk-forward          # or balanced-random, the paper's
register: direction
