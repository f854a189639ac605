"""The main commands on public data. The counts are those that the publishers state."""

import pytest

from helpers import real_data

CASES = {
    "links pagerank": ("links/cnr-2000.txt.gz", {}, 3_216_152, {"nodes": 325_557, "converged": 1}),
    "links hits": ("links/wikispeedia/links.tsv.gz", {}, 119_882, {"nodes": 4592, "converged": 1}),
    "recommend train": (
        "recommend/ml-latest-small/ratings.csv.gz",
        {"user": "userId", "item": "movieId", "rating": "rating"},
        100_836,
        {"ndcg_at_10": 0.3},
    ),
    "sentiment embed": ("embeddings/news_1b_heldout", {}, 306_688, {"halves_match": 0.29}),
    "sentiment train": (
        "sentiment/airline_tweets.csv.gz",
        {"text": "text", "label": "airline_sentiment"},
        14_640,
        {"accuracy": 0.78, "macro_recall": 0.78},
    ),
    "response train": (
        "response/bank-additional-full.csv.gz",
        {"label": "y", "exclude": "duration"},
        41_188,
        {"auc": 0.78},  # scikit-learn's boosted trees reach 0.789 on the same held-out rows.
    ),
    "filings peers": (
        "filings/business.jsonl.gz",
        {"firm": "cik", "text": "text", "year": "year", "size": "market_cap"},
        1798,
        {"texts": 1798},
    ),
}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("words", CASES)
@pytest.mark.real
def test_command(job, tmp_path, words, workers):
    name, options, rows, at_least = CASES[words]
    result = job(words, input=real_data(name), output=tmp_path, workers=workers, **options)
    assert (result["used_rows"], result["rejected_rows"], result["workers"]) == (rows, 0, workers)
    for metric, floor in at_least.items():
        assert result["metrics"][metric] >= floor
