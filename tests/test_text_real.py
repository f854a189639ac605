"""The text actions as whole jobs on public data, in English and in Korean."""

import pandas as pd
import pytest

from helpers import real_data, table_of

pytestmark = pytest.mark.real
BBC, REUTERS = "text/bbc_news.jsonl.gz", "text/reuters21578"
ENGLISH = {
    "cluster": (BBC, {"label": "category"}, {"nmi": 0.8}),
    "topics": (BBC, {"topics": 5}, {"topics": 5}),
    "classify": (f"{REUTERS}/train.jsonl.gz", {"label": "categories"}, {"micro_f1": 0.85}),
    "categorize": (REUTERS, {"label": "categories"}, {"texts_with_several": 1000}),
    "keywords": (
        "text/keywords/inspec.jsonl.gz",
        {"keywords": "keywords"},
        {"precision_at_5": 0.3},
    ),
}


@pytest.fixture(params=[1, 2])
def run(job, tmp_path, request):
    def run_job(action, input, **options):
        for name, value in (options := options | {"input": input}).items():
            if isinstance(value, pd.DataFrame):
                options[name] = tmp_path / f"{name}.csv"
                value.to_csv(options[name], index=False)
        result = job(f"text {action}", output=tmp_path / action, workers=request.param, **options)
        assert result["workers"] == request.param
        return result

    return run_job


@pytest.mark.parametrize("action", ENGLISH)
def test_english(run, action):
    name, options, at_least = ENGLISH[action]
    metrics = run(action, real_data(name), text="text", **options)["metrics"]
    for metric, floor in at_least.items():
        assert metrics[metric] >= floor


def test_english_rules_ads_and_senses(spark, run):
    rules = table_of(spark, run("rules", real_data(REUTERS), keywords="categories"))
    assert ("wheat", "grain") in zip(rules.antecedent.str.join(" "), rules.consequent, strict=True)
    ads = pd.DataFrame({"ad": ["sport", "politics"], "keywords": ["match; coach", "election; MPs"]})
    matches = table_of(spark, run("ads", real_data(BBC), text="text", id="id", ads=ads))
    best = matches.nlargest(100, "similarity")
    assert (best.id.str.split("/").str[0] == best.ad).mean() > 0.9
    tagged = pd.read_json(real_data("text/wsd/hard_interest_line_serve.jsonl.gz"), lines=True)
    rows = tagged[["word", "sense"]].assign(text=tagged.tokens.str.join(" "))
    metrics = run("senses", rows, text="text", word="word", sense="sense")["metrics"]
    assert metrics["accuracy"] > 0.85


@pytest.fixture(scope="module")
def reviews():
    """NSMC has only moods, so each review's keywords are those of six nouns that it has."""
    rows = pd.read_csv(real_data("sentiment/nsmc/test.tsv.gz"), sep="\t", nrows=10_000).dropna()
    nouns = rows.document.str.findall("배우|연기|스토리|음악|감독|감동")
    return rows.assign(keywords=nouns.map(lambda found: ";".join(sorted(set(found)))))


def test_korean_terms_and_groups(spark, run, reviews):
    text = {"text": "document", "id": "id"}
    terms = table_of(spark, run("vectorize", reviews, **text), "terms").term
    assert "영화" in set(terms)
    assert not {"영화가", "영화를", "영화는"} & set(terms)
    topics = run("topics", reviews, **text, topics=5)
    assert table_of(spark, topics, "topics").name.str.contains("[가-힣]").all()
    clusters = run("cluster", reviews, **text, clusters=10)
    assert table_of(spark, clusters, "clusters").name.str.contains("연기").any()
    rules = table_of(
        spark, run("rules", reviews, text="document", min_support=0.005, min_confidence=0.2)
    )
    assert ("배우", "연기") in zip(rules.antecedent.str.join(" "), rules.consequent, strict=True)
    ads = pd.DataFrame({"ad": ["음악", "감독"], "keywords": ["음악", "감독"]})
    matches = table_of(spark, run("ads", reviews, **text, ads=ads)).astype({"id": int})
    assert all(row.ad in row.document for row in matches.merge(reviews).itertuples())
    assert len(matches) > 0.8 * reviews.document.str.contains("음악|감독").sum()


def test_korean_learning(spark, run, reviews):
    mood = {"text": "document", "label": "label"}
    assert run("classify", reviews, **mood)["metrics"]["accuracy"] > 0.8
    categories = table_of(spark, run("categorize", reviews, **mood, id="id"))
    both = categories.astype({"id": int}).merge(reviews).dropna(subset="prediction")
    assert (both.prediction.astype(int) == both.label).mean() > 0.75
    tagged = reviews[reviews.keywords != ""]
    keywords = run("keywords", tagged, text="document", keywords="keywords", top=1)
    assert keywords["metrics"]["precision_at_1"] > 0.9
    # The mood stands in for a sense of "film".
    films = reviews[reviews.document.str.contains("영화")].assign(word="영화")
    senses = run("senses", films, text="document", word="word", sense="label")
    assert senses["metrics"]["accuracy"] > 0.75
    strings = pd.DataFrame({"string": "(1) 영화 (2) " + tagged.keywords.str.split(";").str[0]})
    entries = table_of(spark, run("index", strings, string="string")).sort_values("sort_key")
    assert list(entries.lead.unique()) == ["감독", "감동", "배우", "스토리", "연기", "영화", "음악"]
