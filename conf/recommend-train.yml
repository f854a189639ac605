# lakemine recommend train --config conf/recommend-train.yml
input: data/ratings.csv
output: out/films
user: userId
item: movieId
rating: rating               # stars or counts; leave it out if every row is one liking
# time: timestamp            # score on the latest rows, instead of random ones
# objective: rating          # predict the stars, instead of ranking
# items: data/movies.csv     # texts or tags, so that content is tried too
# block_items: data/sold-out.csv
search_seconds: 120          # estimated core-seconds for comparing methods
top: 10
register: films
