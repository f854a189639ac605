import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import lakemine
from helpers import frame_of, pandas_of
from lakemine import samples
from lakemine.errors import DataError

FIRMS = samples.firms()


def peers_of(spark, firms, workers=1):
    compute = lakemine.Compute(workers)
    return lakemine.find_peers(
        frame_of(spark, firms), "firm", "business", "year", "value", top=5, compute=compute
    )


def in_order(result):
    return pandas_of(result.peers).sort_values(["firm", "year", "rank"], ignore_index=True)


def industry(names):
    return names.str.split("-").str[0]


@pytest.fixture(scope="module")
def found(spark):
    return peers_of(spark, FIRMS)


def test_peers_are_of_the_planted_industry(found):
    peers = in_order(found)
    assert (industry(peers["firm"]) == industry(peers["peer"])).mean() > 0.97
    assert (peers["firm"] != peers["peer"]).all()
    assert found.metrics["perplexity"] < 0.7 * found.metrics["baseline_perplexity"]
    assert found.metrics["seed_overlap"] > 0.8


def test_a_firm_with_no_size_keeps_its_rows(found):
    assert FIRMS["value"].isna().any()
    assert len(in_order(found)) == 5 * len(FIRMS)


def test_two_workers_find_what_one_does(spark, found):
    pd.testing.assert_frame_equal(in_order(peers_of(spark, FIRMS, 2)), in_order(found), atol=1e-3)


def test_later_years_change_nothing(spark, found):
    alone = in_order(peers_of(spark, FIRMS[FIRMS["year"] == 2023]))
    pd.testing.assert_frame_equal(
        alone, in_order(found).query("year == 2023").reset_index(drop=True), atol=1e-4
    )


def test_a_private_firm_gets_listed_peers_of_its_size(found):
    text = "We offer loans and mortgage credit, and take deposits and savings at our branches."
    rows = pd.DataFrame({"business": [text, text, "zzz"], "value": [1e6, 1e13, None]})
    small, large, unknown = found.model.predict(rows)["peers"]
    sizes = np.log(FIRMS[FIRMS["year"] == 2024].set_index("firm")["value"])
    assert set(industry(pd.Series(small + large))) == {"BANK"}
    assert sizes[small].mean() < sizes[large].mean()
    assert unknown == []


def test_two_texts_in_one_year_are_refused(spark):
    with pytest.raises(DataError, match="BANK-0 has two texts"):
        peers_of(spark, pd.concat([FIRMS, FIRMS[:1]]))


def test_a_date_picks_its_year(found):
    rows = FIRMS[:2].assign(year=["2023-03-01", "2024-12-31"])
    pd.testing.assert_frame_equal(found.model.predict(rows), found.model.predict(FIRMS[:2]))
    assert found.model.predict(FIRMS[:1].assign(year=2010))["peers"][0] == []


def test_similarity_is_symmetric_graded_and_what_the_table_holds(found):
    similarity, rows = found.model.similarity, in_order(found)[::97]
    for row in rows.itertuples():
        both = similarity(row.firm, row.peer, row.year), similarity(row.peer, row.firm, row.year)
        assert both == pytest.approx((row.similarity,) * 2, abs=1e-5)
    assert similarity("OIL-1", "OIL-1") == pytest.approx(1)
    assert 0 < similarity("OIL-1", "BANK-1") < similarity("OIL-1", "OIL-2") < 1
    with pytest.raises(DataError, match="no text of 2024 by OIL-99"):
        similarity("OIL-1", "OIL-99")


def test_the_reasons_are_words_that_both_firms_use(found):
    texts = FIRMS.set_index(["firm", "year"])["business"]
    names = set(pandas_of(found.topics)["name"])
    peers = in_order(found)
    for row in peers[::13].itertuples():
        terms = row.shared_words.split(", ")
        assert len(terms) > 1
        assert all(t in texts[firm, row.year] for t in terms for firm in (row.firm, row.peer))
        assert set(row.shared_topics.split(", ")) <= names | {""}
    assert (peers["shared_topics"] != "").mean() > 0.95


def test_a_topics_typical_firms_use_its_words(found):
    texts = FIRMS.set_index(["firm", "year"])["business"]
    for topic in pandas_of(found.topics).query("share > 0.05").itertuples():
        assert all(topic.terms[0] in texts[firm, topic.year] for firm in topic.typical_firms[:2])
        assert not {"company", "customers"} & set(topic.terms)


def test_a_description_gets_the_same_answer_alone_and_in_a_batch(found):
    batch = found.model.predict(FIRMS[:40]).iloc[7]
    alone = found.model.predict(FIRMS[7:8]).iloc[0]
    assert alone.drop("similarities").tolist() == batch.drop("similarities").tolist()
    assert alone["similarities"] == pytest.approx(batch["similarities"], abs=1e-6)


def test_industries_keep_their_ids_and_name_the_firm_that_moved(spark):
    firms = FIRMS.set_index(["firm", "year"])
    fresh = samples.firms(seed=1).set_index(["firm", "year"])
    firms.loc[("OIL-3", 2024), "business"] = fresh.loc[("BANK-0", 2024), "business"]
    result = peers_of(spark, firms.reset_index())
    (move,) = result.moves.collect()
    assert (move.firm, move.year, move.margin > 0.3) == ("OIL-3", 2024, True)
    assert set(move.to_name.replace(",", "").split()) <= set(samples._INDUSTRIES["BANK"].split())
    members = pandas_of(result.firms).query("firm != 'OIL-3'")
    assert len(members.groupby([industry(members["firm"]), "industry"])) == 6
    assert pandas_of(result.industries).groupby("year")["firms"].sum().tolist() == [120, 120]
    answer = result.model.predict(firms.reset_index().query("firm == 'OIL-3'"))
    assert answer["industry"].tolist() == [move.from_name, move.to_name]


def test_hoberg_and_phillips_is_the_cosine_of_the_words_used(spark):
    firms = FIRMS.query("year == 2024")
    firms = firms.assign(business=firms["business"].str.split().str[:25].str.join(" "))
    result = lakemine.find_peers(
        frame_of(spark, firms), text="business", size="value", method="hoberg-phillips", topics=6
    )
    counter = CountVectorizer(binary=True, min_df=2, max_df=0.25, stop_words="english")
    cosines = cosine_similarity(counter.fit_transform(firms["business"]))
    expected = -np.sort(-(cosines - np.eye(len(firms))))[:, 0]
    nearest = pandas_of(result.peers).query("rank == 1").set_index("firm")["similarity"]
    np.testing.assert_allclose(nearest.reindex(firms["firm"]).fillna(0), expected, atol=1e-5)


def test_topics_and_scale_is_topic_overlap_times_a_size_factor(spark):
    firms = frame_of(spark, FIRMS.query("year == 2024").dropna())
    result = lakemine.find_peers(
        firms, "firm", "business", None, "value", method="topics-and-scale"
    )
    rows = pandas_of(result.firms).set_index("firm")
    for pair in pandas_of(result.peers)[::50].itertuples():
        one, other = rows.loc[pair.firm], rows.loc[pair.peer]
        smaller, larger = sorted([one["size"], other["size"]])
        overlap = np.sqrt(one["topics"] * other["topics"]).sum()
        assert pair.similarity == pytest.approx(overlap * (smaller / larger) ** 0.05, abs=1e-5)


def test_places_boilerplate_and_plurals_do_not_make_peers(spark):
    texts = {
        "a": "Pumps Inc. of Houston, Texas was incorporated in March and makes a water pump.",
        "b": "Bread Inc. of Houston, Texas was incorporated in March and bakes loaves.",
        "c": "Water pumps, from Ohio.",
    }
    rows = pd.DataFrame({"firm": list(texts), "text": list(texts.values())})
    result = lakemine.find_peers(frame_of(spark, rows))
    assert in_order(result)[["firm", "peer"]].to_numpy().tolist() == [["a", "c"], ["c", "a"]]
    assert result.metrics["texts_without_peers"] == 1
