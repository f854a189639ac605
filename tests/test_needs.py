import mlflow
import pandas as pd
import pytest

import lakemine
from helpers import frame_of, real_data, table_of
from lakemine.errors import DataError
from lakemine.recommend.needs import Attribute, read_needs

LAPTOPS = pd.DataFrame(
    [
        ("a", "Dell", "8GB", "1TB HDD", "2.2kg", 500.0),
        ("b", "HP", "16GB", "256GB SSD", "1.4kg", 1200.0),
        ("c", "Apple", "16GB", "512GB SSD", "920g", 1900.0),
        ("d", "Dell", "32GB", "512GB SSD", None, 1.2e7),
    ],
    columns=["id", "Make", "RAM", "Disk space", "Weight", "Price"],
)


@pytest.fixture(scope="module")
def ask(spark):
    model = lakemine.match_needs(
        frame_of(spark, LAPTOPS), spark.sql("SELECT 1 AS id, '' AS must")
    ).model
    return lambda must, prefer=None: model.predict(
        pd.DataFrame({"must": [must], "prefer": [prefer]})
    ).iloc[0]


@pytest.mark.parametrize(
    ("must", "prefer", "items"),
    [
        ("ram >= 16; Make = dell|HP", "low Price", "bd"),
        ("Disk space > 600GB", None, "a"),
        ("Disk space ~ ssd; Weight < 1", None, "c"),
        ("RAM = 16; Make != Apple", None, "b"),
        ("Price <= €1,900", "high RAM; 3 * Weight <= 1kg", "cba"),
    ],
)
def test_needs(ask, must, prefer, items):
    assert "".join(ask(must, prefer)["items"]) == items


@pytest.mark.parametrize(
    ("values", "need", "met"),
    [
        (["2010g", "2011g"], "Size = 2.01kg", [True, False]),
        (["2010g", "2011g"], "Size <= 2.01kg", [True, False]),
        (["4030g", "4029g"], "Size >= 4.03kg", [True, False]),
        (["0,750 l", "1,5 l"], "Size < 1", [True, False]),
        (["700ml", "1,500ml"], "Size < 0,750 l", [True, False]),
        (["1234,567", "1,234,567.5", "-1,234"], "Size > 2,000", [False, True, False]),
    ],
)
def test_amounts_in_other_units_and_with_commas(values, need, met):
    assert read_needs(need, {"size": Attribute("Size", values)})[0].met.tolist() == met


def test_customers_whom_nothing_fits_are_counted(spark, job, tmp_path):
    (tmp_path / "products.csv").write_text("id,RAM\na,8GB\nb,8GB\nc,512MB\n")
    (tmp_path / "needs.csv").write_text("user,must\nann,RAM < 1\nbob,RAM > 8GB\n")
    files = {"input": tmp_path / "products.csv", "needs": tmp_path / "needs.csv"}
    result = job("recommend match", **files, output=tmp_path / "out")
    assert [result["metrics"][name] for name in ("items", "users", "unmet")] == [3, 2, 1]
    assert table_of(spark, result)[["user", "item"]].to_numpy().tolist() == [["ann", "c"]]


def test_it_says_what_to_relax(ask):
    answer = ask("RAM >= 16; Price < 1000; Weight < 2")
    assert answer["items"] == []
    assert answer["relax"] == "Relax 'Price < 1000' (the nearest has 1200.0) for 2 products."


@pytest.mark.parametrize(
    ("need", "message"),
    [
        ("Prize < 5", "Did you mean 'Price'"),
        ("Make > 3", "holds words"),
        ("RAM > 2kg", "in a unit"),
        ("cheap", "must be like"),
    ],
)
def test_unclear_needs(ask, need, message):
    with pytest.raises(DataError, match=message):
        ask(need)


@pytest.mark.real
def test_real_laptops(spark, job, tmp_path):
    path = real_data("recommend/laptop_price.csv")
    (tmp_path / "needs.csv").write_text(
        "customer,must,prefer\n01,RAM >= 16GB; Weight <= 1.5kg,low Price_euros\n"
        "02,Company = Apple; Price_euros < 500,\n"
    )
    options = {"encoding": "latin-1", "item": "laptop_ID", "needs": tmp_path / "needs.csv"}
    result = job("recommend match", input=path, output=tmp_path, **options)
    laptops = pd.read_csv(path, encoding="latin-1")
    fitting = laptops[
        (laptops["RAM"].str[:-2].astype(int) >= 16)
        & (laptops["Weight"].str[:-2].astype(float) <= 1.5)
    ]
    cheapest = fitting.sort_values(["Price_euros", "laptop_ID"])["laptop_ID"][:10].tolist()
    assert table_of(spark, result).sort_values("rank")["item"].tolist() == cheapest
    assert table_of(spark, result, "unmet")["user"].tolist() == ["02"]
    asked = pd.DataFrame({"must": ["RAM >= 16; Weight <= 1.5"], "prefer": ["low Price_euros"]})
    assert mlflow.pyfunc.load_model(result["model_uri"]).predict(asked)["items"][0] == cheapest
