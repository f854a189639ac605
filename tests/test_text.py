"""The text family's methods, in process, against references and planted answers."""

import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score, normalized_mutual_info_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import MultiLabelBinarizer

from lakemine import samples
from lakemine.errors import DataError
from lakemine.language.stems import Reader
from lakemine.language.terms import TermLimits
from lakemine.learners.folds import FOLD, TEST, TRAIN
from lakemine.learners.kmeans import k_means
from lakemine.learners.sparse_rows import best_sparse_products, from_row_lists, strongest
from lakemine.text.ads import ads_share
from lakemine.text.categories import categories_share
from lakemine.text.clusters import cluster_share
from lakemine.text.corpus import Corpus
from lakemine.text.fitting import classify_share
from lakemine.text.keywords import keywords_share
from lakemine.text.rules import RuleLimits, rules_share
from lakemine.text.sense_fitting import senses_share
from lakemine.text.senses import contexts
from lakemine.text.topics import topics_share
from lakemine.text.vectors import vectorize_share
from lakemine.tracking.storage import read_model, save_model
from text_workers import ARTICLES, reading, rows_of, run

SECTIONS = ARTICLES.sections.str.split("; ")
SINGLE = ARTICLES[SECTIONS.str.len() == 1]
CLASSES = sorted(set(ARTICLES.section))
ADS = pa.table(
    {"ad": ["pans", "boots", "odd"], "keywords": [["Ovens", "garlic bread"], ["goal"], ["zebra"]]}
)
on_one_and_many = pytest.mark.parametrize("workers", [1, 4])


def vectorized(texts, workers=1, weighting="tf", reader=None, normalise=False, **limits):
    own = replace(reading("rules"), limits=TermLimits(**{"min_count": 1} | limits))
    own = replace(own, reader=reader or own.reader)
    settings = {"reading": own, "weighting": weighting, "normalise": normalise}
    model = run(vectorize_share, rows_of(texts), workers, **settings)[0].model
    lists = model.predict_arrow(pa.table({"text": list(texts)})).columns
    matrix = from_row_lists(*(c.combine_chunks() for c in lists), len(model.terms))
    return pd.DataFrame(matrix.toarray(), columns=model.terms.names.to_pylist())


def test_the_lectures_ngrams_and_weights():
    names = set(vectorized(["The quick brown fox jumps"], ngrams=2))
    assert names == {"quick", "brown", "fox", "jumps", "quick brown", "brown fox", "fox jumps"}
    texts = ["Cameras, camera, CAMERA and memory", "a camera"]
    assert vectorized(texts, weighting="binary").to_numpy().tolist() == [[1, 1], [1, 0]]
    weights = vectorized(texts, weighting="tfidf").iloc[0].to_dict()
    assert weights == pytest.approx({"camera": 3, "memory": 1 + np.log(2)})


@on_one_and_many
def test_vectors_equal_scikit_learns(workers):
    texts = [re.sub(r"\ba ", "", text) for text in ARTICLES.text]
    reader, limits = Reader.of("en", False, []), {"ngrams": 3, "min_count": 3, "max_share": 0.4}
    own = vectorized(texts, workers, "tfidf", reader, True, **limits)
    peer = TfidfVectorizer(ngram_range=(1, 3), min_df=3, max_df=0.4, smooth_idf=False).fit(texts)
    assert sorted(own) == list(peer.get_feature_names_out())
    np.testing.assert_allclose(own[sorted(own)], peer.transform(texts).toarray(), atol=1e-6)


def test_a_limit_keeps_the_commonest_terms():
    own = vectorized(ARTICLES.text, reader=Reader.of("en", False, []), ngrams=2, most=70)
    counts = CountVectorizer(ngram_range=(1, 2)).fit_transform(ARTICLES.text).sum(axis=0).A1
    assert own.shape[1] == 70
    assert own.sum().nlargest(50).tolist() == sorted(counts, reverse=True)[:50]


def test_stop_words_are_not_stems_and_korean_loses_its_particles():
    assert vectorized(["willing", "will"]).to_dict("list") == {"willing": [1, 0]}
    own = vectorized(
        ["배우가 연기를 잘했다 ㅋㅋ", "배우의 연기"], reader=Reader.of("ko"), min_count=2
    )
    assert own.to_dict("list") == {"배우": [1, 1], "연기": [1, 1]}
    with pytest.raises(DataError, match="No term is left"):
        vectorized(["the", "", "of it"])


def test_a_sample_is_the_same_on_any_workers_and_never_empty():
    def sample(worker, share):
        corpus = Corpus(worker, share, reading("topics"))
        rows = zip(corpus.batches, corpus.sample(corpus.every(), 20), strict=True)
        return None, [batch.facts.filter(wanted) for batch, wanted in rows]

    one, many = (run(sample, rows_of(ARTICLES.text), n)[1].sort_by("hash") for n in (1, 4))
    assert (len(one), one) == (20, many)
    assert set(run(sample, rows_of(["goal"] * 99))[1]["text"].to_pylist()) == {"goal"}


def test_sparse_search_and_k_means_equal_their_references():
    left, right = (sparse.random_array((60, 60), density=0.1, rng=n).tocsr() for n in (0, 1))
    dense, best = (left @ right).toarray(), best_sparse_products(left, right, 4)
    np.testing.assert_allclose(best.scores.clip(0), -np.sort(-dense)[:, :4], atol=1e-6)
    assert (best.columns[:, 0] == np.where(dense.any(axis=1), dense.argmax(axis=1), -1)).all()
    points = np.random.default_rng(0).random((200, 3))
    peer = KMeans(5, init=points[:5], tol=0).fit(points)
    assert (k_means([points[:80], points[80:]], points[:5]).labels == peer.labels_).all()


@on_one_and_many
def test_clusters_find_the_sections_and_their_number(workers):
    rows = rows_of([*SINGLE.text, "unheard"], label=[*SINGLE.section, None])
    fitted, members = run(
        cluster_share, rows, workers, reading=reading("cluster"), count=None, seed=0
    )
    found = members.to_pandas().merge(SINGLE, left_on="c0", right_on="text")
    assert (fitted.metrics["clusters"], fitted.metrics["unplaced_texts"]) == (4, 1)
    assert fitted.metrics["nmi"] == pytest.approx(
        normalized_mutual_info_score(found.section, found.c1)
    )
    assert fitted.metrics["purity"] == 1
    for (name, section), _ in found.groupby(["c2", "section"]):
        assert set(name.split(", ")) <= set(samples._SECTIONS[section].split())


@on_one_and_many
def test_topics_part_the_sections(workers):
    settings = {"reading": reading("topics"), "count": 4, "epochs": 20, "seed": 0}
    fitted, mixes = run(topics_share, rows_of(ARTICLES.text), workers, **settings)
    found = mixes.to_pandas().merge(SINGLE, left_on="c0", right_on="text")
    assert normalized_mutual_info_score(found.section, found.c1) > 0.95
    assert fitted.metrics["perplexity"] < 0.7 * fitted.metrics["baseline_perplexity"]
    assert fitted.summary["share"].to_pandas().is_monotonic_decreasing


@on_one_and_many
def test_rules_equal_a_count_of_every_subset(workers):
    random = np.random.default_rng(0)
    baskets = [sorted({f"k{n}" for n in random.zipf(1.4, 7) % 30}) for _ in range(300)]
    counts = Counter(s for b in baskets for n in (1, 2, 3, 4) for s in combinations(b, n))
    expected = {}
    for items, count in counts.items():
        for last in items if len(items) > 1 and count >= 6 else ():
            rest = tuple(item for item in items if item != last)
            if (confidence := count / counts[rest]) >= 0.4:
                expected[rest, last] = (count / 300, confidence, confidence * 300 / counts[last,])
    written = [
        [*basket, f" {basket[0].upper()}", ""] if n % 9 == 0 else basket
        for n, basket in enumerate(baskets)
    ]
    rows = rows_of([str(n) for n in range(300)], label=written)
    settings = {"reading": None, "per_text": 1, "limits": RuleLimits(0.02, 0.4, 0, 4)}
    rules = run(rules_share, rows, workers, **settings)[1].to_pandas()
    found = {(tuple(sorted(r[0])), r[1]): tuple(r[3:]) for r in rules.itertuples(index=False)}
    assert found.keys() == expected.keys()
    assert max(len(rest) for rest, _ in found) == 3
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()))


def test_no_rules_is_an_answer():
    settings = {"reading": None, "per_text": 1, "limits": RuleLimits(None, 0.5, 1, 3)}
    for lists in [["a", "b"]], [["a"], ["a"]]:
        assert (
            run(rules_share, rows_of("xy"[: len(lists)], label=lists), **settings)[0].metrics[
                "rules"
            ]
            == 0
        )


@on_one_and_many
def test_ads_go_to_their_pages_and_say_why(workers):
    settings = {"reading": reading("ads"), "ads": ADS, "top": 2, "threshold": 0.05}
    fitted, matches = run(ads_share, rows_of(ARTICLES.text), workers, **settings)
    for text, ads in zip(matches["c0"].to_pylist(), matches["c1"].to_pylist(), strict=True):
        assert ("boots" in ads) == ("goal" in text.split())
    pages = pd.DataFrame(
        {"text": ["An oven for garlic bread", "oven, bread, garlic", "Zebras!", None]}
    )
    answers = fitted.model.predict(pages)
    assert answers.ads.tolist() == [["pans"], ["pans"], ["odd"], []]
    assert answers.similarities[0][0] == pytest.approx(1)
    assert answers.similarities[1][0] < 0.9
    assert answers.reasons[0] == ["garlic bread, Ovens"]
    assert fitted.metrics["share_of_ads_placed"] == pytest.approx(2 / 3)


@on_one_and_many
@pytest.mark.parametrize("classes", [CLASSES, ["other", "sport"]], ids=["four", "two"])
def test_classifier_and_its_scores(workers, classes):
    labels = [classes.index(name) if name in classes else 0 for name in ARTICLES.section]
    rows = rows_of(ARTICLES.text, label=labels)
    settings = {"reading": reading("classify"), "classes": pa.array(classes), "characters": None}
    fitted = run(classify_share, rows, workers, **settings)[0]
    test = rows.filter(rows[FOLD].to_numpy() == TEST).to_pandas()
    answers, true = fitted.model.predict(test), np.array(classes)[test.label]
    assert fitted.metrics["accuracy"] == pytest.approx((answers.prediction == true).mean())
    assert fitted.metrics["macro_f1"] == pytest.approx(
        f1_score(true, answers.prediction, average="macro")
    )
    assert fitted.metrics["accuracy"] > 0.85
    answer = fitted.model.predict(pd.DataFrame({"text": ["the goals of the striker"]})).iloc[0]
    assert answer.prediction == "sport"
    assert {"goal", "striker"} <= set(answer.reasons)


@on_one_and_many
def test_several_labels_count_those_never_seen_as_missed(workers):
    rows = rows_of(ARTICLES.text)
    is_test = rows[FOLD].to_numpy() == TEST
    labels = [[*own, "new"] if test else own for own, test in zip(SECTIONS, is_test, strict=True)]
    rows = rows.append_column("label", [labels])
    settings = {"reading": reading("classify"), "classes": None, "characters": False}
    fitted = run(classify_share, rows, workers, **settings)[0]
    test, marks = rows.filter(is_test).to_pandas(), MultiLabelBinarizer().fit(labels).transform
    given = marks(fitted.model.predict(test).prediction)
    assert fitted.metrics["micro_f1"] == pytest.approx(
        f1_score(marks(test.label), given, average="micro")
    )
    assert fitted.metrics["precision"] > 0.97
    assert given.sum() > 1.1 * len(test)


@on_one_and_many
def test_keywords_that_the_text_lacks(workers):
    rows = rows_of(ARTICLES.text, label=ARTICLES.keywords.str.split("; "))
    fitted = run(keywords_share, rows, workers, reading=reading("keywords"), top=3)[0]
    test = rows.filter(rows[FOLD].to_numpy() == TEST).to_pandas()
    given = fitted.model.predict(test).prediction
    right = [set(a) & set(b) for a, b in zip(given, test.label, strict=True)]
    absent = sum(len(r & set(CLASSES)) for r in right) / sum(
        len({*t} & {*CLASSES}) for t in test.label
    )
    assert fitted.metrics["precision_at_3"] == pytest.approx(sum(map(len, right)) / 3 / len(test))
    assert fitted.metrics["absent_recall_at_3"] == pytest.approx(absent)
    own, _, commonest, extracted = fitted.comparison.to_pylist()
    assert own["precision"] > max(commonest["precision"], extracted["precision"]) + 0.1
    assert extracted["absent_recall"] == 0 < 0.5 < absent


@pytest.mark.parametrize(("workers", "topics"), [(1, None), (4, None), (1, 8)])
def test_several_categories_from_single_ones(workers, topics):
    rows = rows_of(ARTICLES.text, label=SECTIONS, answer=ARTICLES.id < 100)
    settings = {"count": topics, "threshold": None, "top": 3, "seed": 0}
    fitted, answers = run(
        categories_share, rows, workers, reading=reading("categorize"), **settings
    )
    assert fitted.metrics["f1_at_threshold"] > 0.9
    assert (fitted.metrics["precision_at_1"], fitted.metrics["recall_at_1"]) == (1, 0.5)
    assert len(answers) == 100


def sense_rows(texts, entries):
    listed = entries.assign(text=entries.examples.str.split("|")).explode("text")
    both = pd.concat([texts.assign(listed=False), listed.assign(listed=True)])
    rows = rows_of(both.text, label=both.sense, word=both.word, listed=both.listed)
    folds = np.where(both.listed, TRAIN, rows[FOLD])
    return rows.set_column(rows.column_names.index(FOLD), FOLD, [folds])


@on_one_and_many
def test_senses_equal_scikit_learns_naive_bayes(workers):
    rows = sense_rows(*samples.banks(60))
    settings = {"reading": reading("senses"), "word_column": "word", "method": "bayes"}
    fitted = run(senses_share, rows, workers, **settings)[0]
    model, is_test = fitted.model, rows[FOLD].to_numpy() == TEST
    marks = contexts(
        model.read(rows), rows["word"].combine_chunks(), model.reader, model.terms
    ).sign()
    marks = marks[:, np.flatnonzero(marks[~is_test].sum(axis=0))]
    peer = MultinomialNB(alpha=0.2).fit(marks[~is_test], rows["label"].filter(~is_test))
    scores = model.predict_arrow(rows)["probability"].to_numpy()
    np.testing.assert_allclose(scores, peer.predict_proba(marks).max(axis=1), atol=1e-4)
    accuracies = fitted.comparison.to_pandas().set_index("learnt from")
    assert list(accuracies.index) == ["dictionary", "corpus", "merged"]
    assert accuracies.loc["merged", "sense vectors"] > 0.9
    assert accuracies.loc["dictionary", "Naive Bayes"] > accuracies["most frequent sense"].max()


def test_korean_senses_from_a_dictionary_alone():
    senses = {
        "과일": "달콤한 배를 깎아 먹었다|배가 나무에 열렸다",
        "선박": "배를 타고 바다로 나갔다",
    }
    entries = pd.DataFrame({"word": "배", "sense": list(senses), "examples": list(senses.values())})
    settings = {"reading": reading("senses", "ko"), "word_column": "word", "method": "vectors"}
    model = run(senses_share, sense_rows(entries[:0], entries), **settings)[0].model
    asked = pd.DataFrame(
        {"text": ["바다에서 배를 탄다", "배를 먹는다", "눈"], "word": ["배", "배", "눈"]}
    )
    assert model.predict(asked).prediction.tolist() == ["선박", "과일", None]


def trained_models():
    articles = ARTICLES[:80]
    rows = rows_of(articles.text, label=articles.sections.str.split("; "), answer=articles.id > 0)
    for action, work, settings in [
        ("rules", vectorize_share, {"weighting": "tfidf", "normalise": True}),
        ("topics", topics_share, {"count": 4, "epochs": 5, "seed": 0}),
        ("classify", classify_share, {"classes": None, "characters": True}),
        ("ads", ads_share, {"ads": ADS, "top": 2, "threshold": 0.0}),
        ("keywords", keywords_share, {"top": 2}),
        ("categorize", categories_share, {"count": None, "threshold": 0.2, "top": 2, "seed": 0}),
    ]:
        yield run(work, rows, reading=reading(action), **settings)[0].model
    rows = rows_of(articles.text)
    yield run(cluster_share, rows, reading=reading("cluster"), count=3, seed=0)[0].model
    settings = {"reading": reading("senses"), "word_column": "word", "method": "vectors"}
    yield run(senses_share, sense_rows(*samples.banks(40)), **settings)[0].model


def test_stored_models_answer_alike_alone_and_in_a_batch(tmp_path):
    rows = pa.table({"text": [*ARTICLES.text[:3], "", None, "?"], "word": ["bank"] * 5 + [None]})
    for number, model in enumerate(trained_models()):
        save_model(model, tmp_path / str(number))
        stored = read_model(tmp_path / str(number))
        alone = pa.concat_tables(stored.predict_arrow(rows[n : n + 1]) for n in range(len(rows)))
        frames = (table.to_pandas() for table in (alone, model.predict_arrow(rows)))
        pd.testing.assert_frame_equal(*frames, atol=1e-6)


def test_copies_count_when_terms_come_from_a_sample(monkeypatch):
    monkeypatch.setattr("lakemine.text.corpus._TEXTS_FOR_TERMS", 10)
    few = replace(reading("keywords"), limits=TermLimits(min_count=2, most=4))
    rows = rows_of(["claim prize", "lunch plans"] * 50)

    def work(worker, share):
        corpus = Corpus(worker, share, few)
        return corpus.fit_terms(corpus.enough_for_terms(corpus.every())).names.to_pylist(), []

    assert sorted(run(work, rows)[0]) == ["claim", "lunch", "plans", "prize"]


def test_long_lists_of_the_strongest_equal_a_sort():
    values = np.random.default_rng(0).integers(-5, 60, (4, 900)).astype(np.float32)
    expected = np.argsort(-values, axis=1, kind="stable")[:, :200]
    assert (strongest(sparse.csr_array(values), 200).columns == expected).all()
