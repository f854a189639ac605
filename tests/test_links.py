import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import lakemine
from helpers import frame_of, pandas_of, real_data, table_of
from lakemine import samples
from lakemine.errors import DataError


def scores(ranking, name="rank"):
    return pandas_of(ranking.scores).set_index("node")[name].to_dict()


@pytest.fixture(scope="module")
def weighted():
    """With repeated edges, self-loops and nodes that have no way out."""
    edges = samples.links(200, 500)
    return edges.assign(weight=np.random.default_rng(0).integers(1, 9, len(edges)))


@pytest.mark.parametrize("undirected", [False, True])
def test_pagerank_matches_networkx(spark, compute, weighted, undirected):
    kind = nx.MultiGraph if undirected else nx.MultiDiGraph
    graph = nx.from_pandas_edgelist(weighted, edge_attr="weight", create_using=kind)
    edges = frame_of(spark, weighted)
    ranking = lakemine.pagerank(edges, weight="weight", undirected=undirected, compute=compute)
    assert ranking.converged
    assert scores(ranking) == pytest.approx(nx.pagerank(graph, tol=1e-14, max_iter=999), abs=1e-9)


def test_hits_matches_networkx(spark, compute, weighted):
    graph = nx.from_pandas_edgelist(weighted, edge_attr="weight", create_using=nx.MultiDiGraph)
    ranking = lakemine.hits(frame_of(spark, weighted), weight="weight", compute=compute)
    for name, expected in zip(("hub", "authority"), nx.hits(graph, 9999, 1e-14), strict=True):
        assert scores(ranking, name) == pytest.approx(expected, abs=1e-7)


def test_a_dangling_node_shares_its_rank(spark, compute):
    ranking = lakemine.pagerank(spark.sql("SELECT 9000000000, 7"), compute=compute)
    assert scores(ranking) == pytest.approx({9_000_000_000: 20 / 57, 7: 37 / 57})


def test_the_tolerance_does_not_loosen_with_isolated_nodes(spark):
    edges = spark.sql("VALUES (0, 1), (1, 2)")
    ranking = lakemine.pagerank(edges, nodes=spark.range(2_000_000))
    ranks = dict(ranking.scores.where("node < 3").collect())
    assert (ranking.summary.nodes, ranking.summary.edges) == (2_000_000, 2)
    assert ranks[2] / ranks[0] == pytest.approx(1 + 0.85 + 0.85**2)


def test_hits_on_a_cycle(spark):
    ranking = lakemine.hits(spark.sql("VALUES ('a', 'b'), ('b', 'c'), ('c', 'a')"))
    assert scores(ranking, "hub") == pytest.approx(dict.fromkeys("abc", 1 / 3))


@pytest.mark.parametrize(
    ("row", "message"), [("(1, NULL, 1)", "no usable target"), ("(1, 2, -1)", "negative")]
)
def test_bad_edges_are_refused(spark, row, message):
    with pytest.raises(DataError, match=message):
        lakemine.pagerank(spark.sql(f"VALUES (1, 2, 1), {row}"), weight="col3")


@pytest.mark.parametrize(
    ("graph", "iterations"),
    [
        ("example-directed", 2),
        ("example-undirected", 2),
        ("test-pr-directed", 14),
        ("test-pr-undirected", 26),
    ],
)
@pytest.mark.real
def test_graphalytics(spark, job, tmp_path, graph, iterations):
    folder = real_data("links/graphalytics")
    options = {"nodes": folder / f"{graph}.v", "undirected": "undirected" in graph}
    result = job(
        "links pagerank",
        input=folder / f"{graph}.e",
        output=tmp_path,
        iterations=iterations,
        **options,
    )
    expected = dict(np.loadtxt(folder / f"{graph}-PR"))
    assert dict(table_of(spark, result).to_numpy()) == pytest.approx(expected, rel=1e-4)


@pytest.mark.real
def test_real_graph_matches_igraph(spark, compute):
    edges = pd.read_csv(
        real_data("links/wiki-Vote.txt.gz"), sep="\t", comment="#", names=["a", "b"]
    )
    graph = igraph.Graph.DataFrame(edges, use_vids=False)
    ranks = scores(lakemine.pagerank(frame_of(spark, edges), compute=compute))
    assert (
        np.abs([ranks[name] for name in graph.vs["name"]] - np.array(graph.pagerank())).sum() < 1e-6
    )


def test_weights_split_a_nodes_rank(spark):
    edges = spark.sql("VALUES ('a', 'b', 9), ('a', 'c', 1), ('b', 'a', 1), ('c', 'a', 1)")
    expected = {"a": 0.4865, "b": 0.4222, "c": 0.0914}
    assert scores(lakemine.pagerank(edges, weight="col3")) == pytest.approx(expected, abs=1e-4)


def test_seeds_match_networkx(spark, compute, weighted):
    graph = nx.from_pandas_edgelist(weighted, create_using=nx.MultiDiGraph)
    seeds = spark.sql("VALUES ('page-7', 3), ('page-90', 1), ('nowhere', 5)")
    ranking = lakemine.pagerank(frame_of(spark, weighted), seeds=seeds, compute=compute)
    expected = nx.pagerank(
        graph, personalization={"page-7": 3, "page-90": 1}, tol=1e-14, max_iter=999
    )
    assert scores(ranking) == pytest.approx(expected, abs=1e-9)
    assert ranking.summary.cautions == ["1 of the seeds are not in the graph."]


def test_a_warm_start_ends_sooner_at_the_same_ranks(spark, weighted):
    edges = frame_of(spark, weighted)
    cold = lakemine.pagerank(edges)
    warm = lakemine.pagerank(
        edges, earlier_ranks=cold.scores.union(spark.sql("SELECT 'gone', 0.5"))
    )
    assert scores(warm) == pytest.approx(scores(cold), abs=1e-9)
    assert len(warm.summary.residuals) <= 2 < len(cold.summary.residuals)


def test_hits_says_when_its_answer_is_not_unique(spark, weighted):
    tied = lakemine.hits(spark.sql("VALUES ('a', 'b'), ('c', 'd')"))
    assert scores(tied, "hub") == {"a": 0.5, "b": 0, "c": 0.5, "d": 0}
    assert "not unique" in tied.summary.cautions[0]
    assert not lakemine.hits(frame_of(spark, weighted)).summary.cautions


def test_a_root_set_grows_to_its_base_set(spark):
    pairs = [(0, 1), (1, 2), (2, 3), *((fan, 0) for fan in range(100, 200))]
    ranking = lakemine.hits(spark.createDataFrame(pairs), root=spark.range(1))
    assert {node for node in scores(ranking, "hub") if node < 100} == {0, 1}
    assert (ranking.summary.nodes, ranking.summary.edges) == (52, 51)


def test_the_job_says_that_it_stopped_short_and_exports_the_top(job, tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\na & b,<c>\na & b,<c>\n<c>,d\n")
    (tmp_path / "seeds.csv").write_text("node\na & b\n")
    options = {"seeds": tmp_path / "seeds.csv", "damping": 0.9999999}
    result = job("links pagerank", input=tmp_path / "edges.csv", output=tmp_path, **options)
    assert (result["metrics"]["converged"], result["notes"][0][:13]) == (0, "Not converged")
    graph = nx.read_gexf(result["files"]["top-nodes.gexf"], relabel=True)
    assert sorted(graph.edges(data="weight")) == [("<c>", "d", 1), ("a & b", "<c>", 2)]
    assert sum(dict(graph.nodes(data="rank")).values()) == pytest.approx(1)


@pytest.mark.real
def test_a_node_with_ten_million_links_is_shared_out(spark):
    star = spark.range(10_000_000).selectExpr("id % 1000000 + 1", "0L")
    ranking = lakemine.pagerank(star, tolerance=1e-7, compute=lakemine.Compute(2))
    assert ranking.summary.leaders["rank"][0] == (0, pytest.approx(0.85 / 1.85, abs=1e-5))
