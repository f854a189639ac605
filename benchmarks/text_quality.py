"""python -m benchmarks.text_quality [NAME ...]: the text actions on public data, in process."""

import hashlib
import sys
import time

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.timing import DATA, in_this_process
from lakemine.language.columns import TextColumns
from lakemine.learners.folds import FOLD, TEST, TRAIN, VALIDATION
from lakemine.text.categories import categories_share
from lakemine.text.clusters import cluster_share
from lakemine.text.corpus import Reading
from lakemine.text.defaults import LIMITS
from lakemine.text.fitting import classify_share
from lakemine.text.keywords import keywords_share
from lakemine.text.sense_fitting import senses_share
from lakemine.text.topics import topics_share


def read(name):
    return pd.read_json(DATA / "text" / name, lines=True)


def rows_of(texts, test=0.2, seed=0, **others):
    """As the jobs give them to a worker. `test` is a share, or marks the rows."""
    digests = (hashlib.blake2b(f"{seed}{t}".encode(), digest_size=8).digest() for t in texts)
    hashes = np.frombuffer(b"".join(digests), np.int64)
    is_test = (hashes >> 8) % 1000 < 1000 * test if np.isscalar(test) else np.asarray(test)
    folds = np.where(is_test, TEST, np.where((hashes >> 24) % 5, TRAIN, VALIDATION))
    columns = {name: list(values) for name, values in others.items()}
    return pa.table({"text": list(texts), "hash": hashes, FOLD: folds} | columns)


def reading(action, language="en"):
    make = Reading.of_every_token if action in ("classify", "senses") else Reading.of
    return make(TextColumns("text", None, language), LIMITS[action])


def run(name, work, rows, **settings):
    started = time.perf_counter()
    fitted = in_this_process(work, rows, **settings)[0]
    figures = ", ".join(f"{key} {value:.4g}" for key, value in fitted.metrics.items())
    print(f"\n{name} ({time.perf_counter() - started:.1f} s): {figures}", flush=True)
    if fitted.comparison is not None:
        print(fitted.comparison.to_pandas().round(3).to_string(index=False))
    return fitted


def bbc():
    news = read("bbc_news.jsonl.gz").drop_duplicates("text")
    rows = rows_of(news.title + " " + news.text, 0.05, label=news.category)
    for count in (5, None):
        settings = {"reading": reading("cluster"), "count": count, "seed": 0}
        print(run(f"BBC, clusters={count}", cluster_share, rows, **settings).model.names)
    settings = {"reading": reading("topics"), "count": None, "epochs": 20, "seed": 0}
    print(run("BBC topics", topics_share, rows, **settings).model.names.to_pylist())


def sms():
    lines = (DATA / "text/sms_spam.tsv").read_text().splitlines()
    labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
    settings = {"reading": reading("classify"), "classes": pa.array(["ham", "spam"])}
    scores = []
    for seed in range(5):
        rows = rows_of(texts, seed=seed, label=[int(label == "spam") for label in labels])
        fitted = in_this_process(classify_share, rows, **settings, characters=None)[0]
        scores.append(round(fitted.metrics["f1"], 4))
    print(f"\nSMS spam F1 in five splits: {scores}, mean {np.mean(scores):.4f}")


def _reuters():
    train, test = (read(f"reuters21578/{part}.jsonl.gz") for part in ("train", "test"))
    stories = pd.concat([train, test])
    is_test = np.arange(len(stories)) >= len(train)
    return rows_of(stories.text, is_test, label=stories.categories, answer=is_test)


def reuters():
    settings = {"reading": reading("classify"), "classes": None, "characters": None}
    run("Reuters ModApte", classify_share, _reuters(), **settings)


def categories():
    settings = {"reading": reading("categorize"), "threshold": None, "top": 3, "seed": 0}
    for count in (None, 100):
        run(f"Reuters, topics={count}", categories_share, _reuters(), **settings, count=count)


def keywords():
    inspec, www = read("keywords/inspec.jsonl.gz"), read("keywords/www.jsonl.gz")
    abstracts = inspec.title + " " + inspec.text
    for name, texts, label in [
        ("Inspec, all keywords", abstracts, inspec.keywords),
        ("Inspec, thesaurus terms", abstracts, inspec.controlled),
        ("Inspec, free keywords", abstracts, inspec.uncontrolled),
        ("WWW", www.text, www.keywords),
    ]:
        run(name, keywords_share, rows_of(texts, label=label), reading=reading("keywords"), top=5)


def four_words():
    """The tagged corpus, and WordNet's entries under the corpus's names for the senses."""
    tagged = read("wsd/hard_interest_line_serve.jsonl.gz")
    tagged["text"] = tagged.tokens.str.join(" ")
    names = pd.read_csv(DATA / "text/wsd/hard_interest_line_serve_senses.tsv", sep="\t")
    names = names.assign(sense_key=names.wordnet_keys.str.split()).explode("sense_key")
    entries = names.merge(read("wsd/wordnet_senses.jsonl"), on=["word", "sense_key"])
    return tagged[["word", "sense", "text"]], entries[["word", "sense", "gloss", "examples"]]


def senses():
    tagged, entries = four_words()
    texts = [
        [gloss, *examples] for gloss, examples in zip(entries.gloss, entries.examples, strict=True)
    ]
    listed = entries.assign(text=texts).explode("text")
    tagged["test"] = rows_of(tagged.text)[FOLD].to_numpy() == TEST
    for each in (None, 100, 20):
        shuffled = tagged[~tagged.test].sample(frac=1, random_state=0)
        training = shuffled if each is None else shuffled.groupby("word").head(each)
        parts = [training, tagged[tagged.test], listed.assign(test=False)]
        both = pd.concat(parts, keys=[False, False, True]).reset_index(level=0, names="listed")
        rows = rows_of(both.text, both.test, label=both.sense, word=both.word, listed=both.listed)
        settings = {"reading": reading("senses"), "word_column": "word", "method": "bayes"}
        run(f"Senses, {each or 'all'} tagged texts a word", senses_share, rows, **settings)


def nsmc():
    folder = DATA / "sentiment/nsmc"
    train, test = (pd.read_csv(folder / f"{n}.tsv.gz", sep="\t") for n in ("train_rebuilt", "test"))
    reviews = pd.concat([train, test]).fillna("")
    rows = rows_of(reviews.document, np.arange(len(reviews)) >= len(train), label=reviews.label)
    settings = {"reading": reading("classify", "ko"), "classes": pa.array([0, 1])}
    run("NSMC", classify_share, rows, **settings, characters=None)


if __name__ == "__main__":
    for name in sys.argv[1:] or [
        "bbc",
        "sms",
        "reuters",
        "categories",
        "keywords",
        "senses",
        "nsmc",
    ]:
        globals()[name]()
