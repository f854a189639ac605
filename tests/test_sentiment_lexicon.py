import mlflow
import numpy as np
import pandas as pd
import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import lakemine
from helpers import frame_of, pandas_of, real_data, table_of
from lakemine.errors import DataError
from lakemine.language.columns import TextColumns
from lakemine.sentiment.lexicon_building import build_lexicon
from lakemine.sentiment.lexicon_model import LexiconModel
from lakemine.sentiment.opinions import opinion_entries

KOREAN = [
    ("좋다", 2),
    ("가격이 싸다", 1),
    ("불쾌한", -2),
    ("행복", 1),
    ("친절하다", 1),
    ("불친절", -1),
]


def rate(text, language="en", entries=None, negations=()):
    model = LexiconModel(
        TextColumns("t", None, language), build_lexicon(language, entries, negations)
    )
    answer = model.predict(pd.DataFrame({"t": [text]})).iloc[0]
    return answer["prediction"], answer["reasons"]


@pytest.mark.parametrize(
    ("text", "mood", "reasons"),
    [
        ("good", "positive", ["good"]),
        ("It was NOT very good", "negative", ["not very good"]),
        ("No, good work", "positive", ["good"]),
        ("I don’t hate it", "positive", ["don't hate"]),
        ("delivery 😡 :(", "negative", ["😡", ":("]),
        ("nice crew but sad", "negative", ["sad"]),
        ("#NotHappy", "negative", ["not happy"]),
        ("see you at (gate 8)", "neutral", []),
        ("I looooove it", "positive", ["looove"]),
        ("not good or nice", "negative", ["not good or nice"]),
        ("kind of bad", "negative", ["bad"]),
        ("<30 min, supper", "neutral", []),
        (None, "neutral", []),
    ],
)
def test_english(text, mood, reasons):
    assert rate(text) == (mood, reasons)


@pytest.mark.parametrize(
    ("text", "mood", "reasons"),
    [
        ("정말 좋았어요", "positive", ["좋았어요"]),
        ("안 좋아요", "negative", ["안 좋아요"]),
        ("좋지 않았다", "negative", ["좋지 않았다"]),
        ("가격도 싸고", "positive", ["가격도"]),
        ("행복해요", "positive", ["행복해요"]),
        ("불친절해요", "negative", ["불친절해요"]),
        ("불쾌했습니다", "negative", ["불쾌했습니다"]),
    ],
)
def test_korean_entries_match_any_inflection(text, mood, reasons):
    assert rate(text, "ko", KOREAN) == (mood, reasons)


def test_another_language_with_its_own_negations():
    assert rate("nicht gut", "de", [("Gut", 1)], ["nicht"]) == ("negative", ["nicht gut"])


def test_a_users_entry_may_be_a_word_of_emphasis():
    assert rate("incredible service", entries=[("incredible", 1)])[0] == "positive"


@pytest.mark.real
def test_the_lexicon_is_as_good_as_vader(spark):
    tweets = pd.read_json(real_data("sentiment/tweeteval/val.jsonl"), lines=True)
    result = lakemine.rate_by_lexicon(frame_of(spark, tweets), "text", label="label")
    vader = SentimentIntensityAnalyzer()
    theirs = np.array([vader.polarity_scores(text)["compound"] for text in tweets["text"]])
    moods = np.select([theirs <= -0.05, theirs >= 0.05], ["negative", "positive"], "neutral")
    assert result.metrics["accuracy"] > (moods == tweets["label"]).mean() - 0.01
    rows = pandas_of(result.predictions)
    assert result.metrics["accuracy"] == (rows["prediction"] == rows["label"]).mean()


@pytest.mark.parametrize(
    "files",
    [
        {"lexicon": "gut\t2\nschlecht\t-2\nsehr nett\t1\n"},
        {"lexicon": "\ufeffWort;Art;Wert\r\ngut;A;1,5\r\nschlecht;A;-1,5\r\nsehr nett;B;0,5\r\n"},
        {"lexicon": "word,mood\ngut,Positive\nschlecht,negative\nsehr nett,positive\n"},
        {
            "positive_words": "; a comment: schlecht\n\ngut\nsehr nett\n",
            "negative_words": "schlecht\n",
        },
    ],
)
def test_a_users_lexicon_as_it_is_saved(spark, job, tmp_path, files):
    for name, content in files.items():
        (tmp_path / f"{name}.txt").write_text(content, encoding="utf-8", newline="")
    (tmp_path / "a.txt").write_text("Gut!\nSCHLECHT\nsehr nett\nnett\nnicht gut\n")
    options = {name: tmp_path / f"{name}.txt" for name in files} | {
        "language": "de",
        "negations": "nicht",
    }
    result = job("sentiment lexicon", input=tmp_path / "a.txt", output=tmp_path / "out", **options)
    rows = table_of(spark, result).sort_values("text", key=lambda texts: texts.str.lower())
    expected = ["positive", "neutral", "negative", "negative", "positive"]
    assert rows["prediction"].tolist() == expected
    served = mlflow.pyfunc.load_model(result["model_uri"]).predict(rows[["text"]])
    assert served["prediction"].tolist() == expected


@pytest.mark.parametrize("cell", [None, "NA"])
def test_a_first_word_with_no_score_is_no_header(spark, cell):
    def entries(*first):
        rows = [first, ("nett", "1"), ("übel", "-2")]
        return opinion_entries(frame_of(spark, pd.DataFrame(rows, columns=["a", "b"])))

    assert entries("Wort", "Wert") == [("nett", 1), ("übel", -2)]
    with pytest.raises(DataError, match="no score for 'gut'"):
        entries("gut", cell)


def test_korean_needs_a_lexicon(refusal, tmp_path):
    (tmp_path / "a.txt").write_text("배송 최악\n", encoding="utf-8")
    assert "Give --lexicon" in refusal(
        "sentiment lexicon", input=tmp_path / "a.txt", output=tmp_path / "o"
    )
