"""Every job, with only the options that say what the task is, and the size of its large input."""

from dataclasses import dataclass

from lakemine_jobs.commands import COMMANDS
from lakemine_jobs.settings import TrainingJob

FILE_OPTIONS = (
    *("input", "target", "pages", "ads", "dictionary", "outcomes", "firms"),
    *("dem", "labels", "plots", "after", "cover_before", "cover_after"),
)


@dataclass(frozen=True)
class Action:
    rows: int
    """Of the large input: for a scene its pixels, and for filings their number."""
    options: dict
    """Those in FILE_OPTIONS name inputs of `action_inputs`."""
    model_from: str | None = None
    """The action that trains its --model."""
    questions: str | None = None
    """The table that its model answers, where that is not its input."""


POSTS = {"input": "posts", "text": "text"}
MOODS = POSTS | {"label": "mood"}
CAMPAIGN = {"input": "campaign", "label": "responded", "exclude": "customer"}
SALES = {"input": "sales", "customer": "customer", "time": "day", "amount": "amount"}
ARTICLES = {"input": "articles", "text": "text"}
SCENE = {"input": "scene/before.tif", "dem": "scene/dem.tif"}

ACTIONS = {
    "links pagerank": Action(2_000_000, {"input": "links"}),
    "links hits": Action(2_000_000, {"input": "links"}),
    "links search": Action(2_000_000, {"input": "links", "pages": "pages", "query": "goal"}),
    "links sessions": Action(2_000_000, {"input": "clicks", "visitor": 1, "page": 2, "time": 3}),
    "recommend train": Action(
        1_000_000, {"input": "ratings", "user": "user", "item": "film", "rating": "stars"}
    ),
    "recommend match": Action(
        400_000, {"input": "campaign", "must": "age > 80"}, questions="needs"
    ),
    "sentiment embed": Action(200_000, POSTS),
    "sentiment train": Action(200_000, MOODS),
    "sentiment adapt": Action(50_000, MOODS | {"target": "posts"}),
    "sentiment lexicon": Action(1_000_000, MOODS),
    "sentiment triggers": Action(50_000, {"input": "korean", "text": "text"}),
    "sentiment trends": Action(2_000_000, {"input": "campaign", "label": "responded", "by": "age"}),
    "response train": Action(200_000, CAMPAIGN),
    "response contact": Action(200_000, {"input": "campaign"}, "response train"),
    "response compare": Action(20_000, CAMPAIGN),
    "response select": Action(200_000, CAMPAIGN),
    "response label": Action(20_000, CAMPAIGN | {"hide": 0.5}),
    "response spend": Action(200_000, SALES | {"promotion": "2024-06-01"}, questions="habits"),
    "response forecast": Action(2_000_000, SALES, "response spend"),
    "filings parse": Action(2000, {"input": "filings/"}),
    "filings peers": Action(
        6000,
        {"input": "firms", "firm": "firm", "text": "business", "year": "year", "size": "value"},
    ),
    "filings evaluate": Action(
        200_000, {"input": "peers", "outcomes": "returns", "firms": "codes"}
    ),
    "text vectorize": Action(400_000, ARTICLES),
    "text entities": Action(500, {"input": "news", "text": "text"}),
    "text topics": Action(200_000, ARTICLES),
    "text cluster": Action(200_000, ARTICLES),
    "text classify": Action(200_000, ARTICLES | {"label": "section"}),
    "text rules": Action(1_000_000, {"input": "articles", "keywords": "keywords"}),
    "text ads": Action(400_000, ARTICLES | {"ads": "adverts", "ad": "ad"}),
    "text keywords": Action(200_000, ARTICLES | {"keywords": "keywords"}),
    "text categorize": Action(400_000, ARTICLES | {"label": "sections", "separator": ";"}),
    "text senses": Action(
        400_000,
        {"input": "banks", "text": "text", "word": "word", "sense": "sense"}
        | {"dictionary": "glosses"},
    ),
    "text index": Action(300_000, {"input": "subjects", "string": "string"}),
    "markets train": Action(2400, {"input": "prices"}, questions="histories"),
    "markets predict": Action(1_000_000, {"input": "prices"}, "markets train"),
    "apps train": Action(
        1_000_000,
        {"input": "charts", "app": "app", "category": "category", "downloads": "downloads"},
    ),
    "apps estimate": Action(2_000_000, {"input": "ranks", "preset": "iphone-2012"}),
    "forest indices": Action(9_000_000, SCENE),
    "forest cover": Action(
        4_000_000, SCENE | {"labels": "scene/polygons.geojson"}, questions="pixels"
    ),
    "forest carbon": Action(
        1_000_000, SCENE | {"plots": "scene/plots.csv", "carbon": "carbon"}, questions="pixels"
    ),
    "forest change": Action(
        25_000_000,
        {"input": "maps/carbon-before.tif", "after": "maps/carbon-after.tif", "forest": 1}
        | {"cover_before": "maps/cover-before.tif", "cover_after": "maps/cover-after.tif"},
    ),
    "score": Action(2_000_000, {"input": "campaign"}, "response train"),
}


def trains_model(words):
    return issubclass(COMMANDS[words], TrainingJob)


def with_paths(options, path_of):
    """The options, with `path_of(name)` for each input that they name."""
    return options | {key: path_of(options[key]) for key in FILE_OPTIONS if key in options}
