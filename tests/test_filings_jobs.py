"""From a folder of filings to scored peers, through the commands."""

import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lakemine
from filings_samples import as_html, report, submission
from helpers import table_of
from lakemine import samples

FIRMS = samples.firms(3).query("year == 2024").assign(cik=range(1, 19))


@pytest.fixture(scope="module")
def parsed(spark, job, tmp_path_factory):
    """Three runs: at first, with files added, and with one file changed and another encoding."""
    folder, output = tmp_path_factory.mktemp("10-K [all] filings"), tmp_path_factory.mktemp("out")
    for firm in FIRMS.itertuples():
        (folder / f"{firm.cik}.txt").write_text(submission(firm.cik, "20240301", firm.business))
    (folder / "index.csv").write_text("not,a,filing")
    results = [job("filings parse", input=folder, output=output)]
    # Spoilt, but with the same size and time: were it read again, its rows would show it.
    stat = (folder / "2.txt").stat()
    (folder / "2.txt").write_text("x" * stat.st_size)
    os.utime(folder / "2.txt", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    bank, airline = FIRMS["business"].iloc[[0, -1]]
    main = as_html(report(bank, front="For the year ended December 31, 2023"))
    (folder / "edgar/data/0000500").mkdir(parents=True)
    for name, text in {
        "1-amended.txt": submission(1, "20240601", airline, "10-K/A"),
        "3-amended.txt": submission(3, "20240601", "Not applicable.", "10-K/A"),
        "edgar/data/0000500/main.htm": main,
        "Private Bank.htm": main,
    }.items():
        (folder / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    (folder / "no bytes.htm").touch()
    (folder / "broken.txt.gz").write_text("not gzip")
    (folder / "latin.txt").write_text(submission(900, "19990301", "Café. " * 9), "cp1252")
    results.append(job("filings parse", input=folder, output=output))
    (folder / "4.txt").write_text(
        submission(4, "20240301", FIRMS["business"].iloc[3] + " Changed.")
    )
    return [*results, job("filings parse", input=folder, output=output, encoding="cp1252")]


def test_parse_reads_only_new_and_changed_files(spark, parsed):
    counts = [[r["metrics"][name] for name in ("parsed_filings", "filings")] for r in parsed]
    assert counts == [[18, 18], [7, 25], [2, 25]]
    items = table_of(spark, parsed[-1])
    assert list(items)[:6] == ["file", "cik", "year", "item", "text", "status"]
    assert not items.duplicated(["file", "item"]).any()
    first = items.query("item == '1'").set_index("cik")
    assert first.loc["2", "text"] == FIRMS["business"].iloc[1]
    assert first.loc["4", "text"].endswith("Changed.")
    assert first.loc[["500", "Private Bank"], "year"].tolist() == [2024, 2024]
    assert first.loc["900", "text"].startswith("Café")
    assert first.loc["no bytes", "status"] == "the file is empty"
    assert "damaged" in first.loc["broken", "status"]


def test_parsed_items_feed_peers_and_peers_feed_evaluate(spark, job, parsed, tmp_path):
    trades = FIRMS["firm"].str.split("-").str[0]
    codes = pd.DataFrame({"cik": FIRMS["cik"].map("{:010d}".format), "gics": trades})
    codes.to_csv(tmp_path / "codes.csv", index=False)
    FIRMS[["cik", "year", "value"]].to_csv(tmp_path / "sizes.csv", index=False)
    found = job(
        f"filings peers --firms {tmp_path}/codes.csv {tmp_path}/sizes.csv",
        input=parsed[-1]["tables"]["items"]["location"],
        output=tmp_path,
        size="value",
        top=2,
    )
    peers = table_of(spark, found).groupby("firm")["peer"].agg(set)
    assert peers["1"] <= {"16", "17", "18"}  # By its amendment, it is an airline.
    assert peers["3"] <= {"2", "500", "Private Bank"}  # Its amendment is not ok.
    reasons = table_of(spark, found, "rejected")["reason"]
    assert reasons.str.contains("later filing").any()
    assert found["used_rows"] + len(reasons) == parsed[-1]["metrics"]["filings"]
    firm = table_of(spark, found, "firms").set_index("firm").loc["4"]
    assert firm[["name", "sic", "gics"]].tolist() == ["FIRM 4 INC", "0100", "DRUG"]
    assert firm["size"] == FIRMS["value"].iloc[3]
    own = FIRMS[1:2].assign(cik="0000000002", text=FIRMS["business"])
    assert set(lakemine.load_model(found["model_uri"]).predict(own)["peers"].item()) == peers["2"]
    page = Path(found["report"]).read_text()
    assert all(part in page for part in ("Map of the firms", "FIRM 4 INC (4)", 'type="search"'))

    moves = np.random.default_rng(0).normal(size=(6, 12))[trades.factorize()[0]]
    returns = pd.DataFrame(moves, FIRMS["cik"], pd.Index(range(202501, 202513), name="month"))
    returns.stack().rename("ret").to_csv(tmp_path / "returns.csv")
    scored = job(
        "filings evaluate",
        input=tmp_path / "peers",
        outcomes=tmp_path / "returns.csv",
        firms=tmp_path / "firms",
        output=tmp_path,
        top=2,
    )
    assert list(table_of(spark, scored)["scheme"].sort_values()) == [
        *("gics", "industry", "peers", "sic:2")
    ]
    assert scored["metrics"]["baseline_r2"] == pytest.approx(1)
    assert 0.3 < scored["metrics"]["r2"] < 1


def test_a_table_of_firms_that_is_ambiguous_is_refused(refusal, generated, tmp_path):
    (tmp_path / "sizes.csv").write_text("firm,size\nBANK-1,5\nBANK-1,6\n")
    options = {"input": generated["firms"], "output": tmp_path, "text": "business"}
    assert "rows for BANK-1" in refusal("filings peers", firms=tmp_path / "sizes.csv", **options)


def test_a_folder_with_no_filings_is_refused(refusal, generated, tmp_path):
    message = refusal("filings parse", input=generated["firms"].parent, output=tmp_path)
    assert "holds no filings" in message
