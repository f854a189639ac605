import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import distance

import lakemine
from helpers import frame_of, table_of


def reviews(domain, count, positive_share=0.5, topic=None):
    """Each domain has mood words of its own. Half of the reviews also have a shared one."""
    random = np.random.default_rng(list(domain.encode()))
    letters = list("bcdfghjklmnpqrstvwxz")
    own = [["".join(random.choice(letters, 7)) for _ in range(8)] for _ in range(2)]
    labels = (random.random(count) < positive_share) * 1
    texts = [
        " ".join(
            [
                *random.choice(own[label], 3),
                *(f"{topic or domain}{n}" for n in random.integers(30, size=4)),
            ]
            + [["awful", "great"][label]] * (random.random() < 0.5)
        )
        for label in labels
    ]
    return pd.DataFrame({"text": texts, "label": labels, "domain": domain})


@pytest.mark.parametrize(("workers", "positive_share"), [(1, 0.5), (2, 0.75)])
def test_self_training_learns_the_targets_own_words(spark, workers, positive_share):
    source, target = reviews("books", 600), reviews("pans", 900, positive_share)
    result = lakemine.adapt_sentiment(
        frame_of(spark, source),
        frame_of(spark, target),
        "text",
        "label",
        compute=lakemine.Compute(workers),
    )
    assert result.metrics["accuracy"] > 0.95  # The shared words alone give about 0.75.


def test_the_targets_labels_teach_nothing(spark):
    source, target = reviews("books", 400), reviews("pans", 600)
    target["label"] = 1 - target["label"]
    result = lakemine.adapt_sentiment(
        frame_of(spark, source), frame_of(spark, target), "text", "label"
    )
    assert result.metrics["accuracy"] < 0.1


@pytest.mark.parametrize(("method", "used"), [("issd", [True, False]), ("msd", [True, True])])
def test_the_thesis_methods(spark, job, tmp_path, method, used):
    sources = pd.concat([reviews("books", 300), reviews("pots", 300, topic="pans")])
    target = reviews("pans", 300)
    sources.to_csv(tmp_path / "sources.csv", index=False)
    lines, table = "\n".join(target["text"]), target.to_csv(sep="\t", index=False)
    (tmp_path / "target.txt").write_text(lines if method == "issd" else table)
    result = job(
        "sentiment adapt",
        input=tmp_path / "sources.csv",
        target=tmp_path / "target.txt",
        output=tmp_path / "out",
        text="text",
        label="label",
        domain="domain",
        method=method,
        workers=1 + (method == "msd"),
    )
    found = table_of(spark, result, "sources").sort_values("divergence")
    assert (found["domain"].tolist(), found["used"].tolist()) == (["pots", "books"], used)
    assert found["texts"].tolist() == [300, 300]
    words = (
        pd.concat([sources, target])
        .assign(word=lambda rows: rows["text"].str.split())
        .explode("word", ignore_index=True)
    )
    counts = pd.crosstab(words["word"], words["domain"])
    expected = [
        distance.jensenshannon(counts[name], counts["pans"], 2) ** 2 for name in found["domain"]
    ]
    np.testing.assert_allclose(found["divergence"], expected, atol=1e-6)
    rows = table_of(spark, result)
    assert len(rows) == 300
    for word, label in ("great", 1), ("awful", 0):
        assert (rows["prediction"][rows["text"].str.contains(word)] == label).mean() > 0.95
    served = mlflow.pyfunc.load_model(result["model_uri"]).predict(rows[["text"]])
    np.testing.assert_allclose(served["probability"], rows["probability"], atol=1e-5)
