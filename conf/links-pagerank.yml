# lakemine links pagerank --config conf/links-pagerank.yml
input: data/links.csv        # an edge a row
output: out/web
source: from_page            # without these two, the first two columns
target: to_page
# weight: clicks
# nodes: data/pages.csv      # also rank the pages that have no links
# seeds: data/trusted.csv    # personalise: random jumps land only on these
# earlier_ranks: out/web/ranks  # begin from the last run's ranks
damping: 0.85
