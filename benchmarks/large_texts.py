"""Seeded tables of about `rows` texts, made a column at a time. Words follow Zipf's law."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.large_tables import chosen, ids, links, skewed

_VOCABULARY = 30_000
_COMMON = "the a of and to in it was is for with on week people goal plan"
_SECTIONS = 12
_AMBIGUOUS = 200
_MOODS = {
    "positive": "great lovely friendly excellent helpful perfect",
    "negative": "awful rude broken terrible dirty useless",
    "neutral": "scheduled listed usual booked planned regular",
}


@cache
def _words():
    """A few common English words, and then made-up ones of three syllables."""
    syllables = np.char.add(*np.meshgrid(list("bdfgklmnprtvz"), list("aiou"))).ravel()
    places = np.random.default_rng(0).choice(len(syllables) ** 3, _VOCABULARY, replace=False)
    parts = [syllables[p] for p in np.unravel_index(places, (len(syllables),) * 3)]
    return pa.concat_arrays([pa.array(_COMMON.split()), _joined(*parts, between="")])


def _joined(*parts, between=" "):
    return pc.binary_join_element_wise(*parts, between)


def _topical(random, topics, length):
    """A row of word numbers for each of `topics`. Half are of a range that is the topic's own."""
    shape = len(topics), length
    ranks = (_VOCABULARY ** random.random(shape, np.float32)).astype(np.int32) - 1
    own = (ranks + 100 + 450 * topics[:, None].astype(np.int32)) % _VOCABULARY
    return np.where(random.random(shape, np.float32) < 0.5, own, ranks)


def _texts(numbers, between=" "):
    offsets = np.arange(len(numbers) + 1, dtype=np.int32) * numbers.shape[1]
    lists = pa.ListArray.from_arrays(offsets, _words().take(numbers.ravel()))
    return pc.binary_join(lists, between)


def _keywords(random, topics, length):
    return _texts(100 + 450 * topics[:, None] + skewed(random, 100, (len(topics), length)), "; ")


def posts(random, rows):
    """One word gives the mood, and a twentieth of the labels are random."""
    mood = random.integers(3, size=rows)
    opinions = pa.array(" ".join(_MOODS.values()).split())
    opinion = opinions.take(6 * mood + random.integers(6, size=rows))
    numbers = _topical(random, skewed(random, _SECTIONS, rows), 14)
    label = np.where(random.random(rows) < 0.05, random.integers(3, size=rows), mood)
    return {
        "text": _joined(_texts(numbers[:, :7]), opinion, _texts(numbers[:, 7:])),
        "mood": pa.array(list(_MOODS)).take(label),
    }


def korean(random, rows):
    nouns = ["수업", "시험", "식당", "음악", "병원", "가격", "직원", "배송", "화면", "여행"]
    endings = ["지루했다", "어렵다", "좋았다", "무섭다", "즐겁다", "나쁘다", "슬프다", "예쁘다"]
    number = pa.array(np.arange(rows)).cast(pa.string())
    first, second = chosen(random, nouns, rows), chosen(random, nouns, rows)
    parts = number, "번째 ", first, "에서 ", second, "이 ", chosen(random, endings, rows)
    return {"id": ids("post", np.arange(rows)), "text": _joined(*parts, between="")}


def news(random, rows):
    people = chosen(random, ["Angela Merkel", "John Smith", "Maria Lopez"], rows)
    places = chosen(random, ["New York.", "Paris.", "Seoul."], rows)
    firms = chosen(random, ["Google", "Siemens", "the United Nations"], rows)
    return {"text": _joined(people, "met the staff of", firms, "on a visit to", places)}


def articles(random, rows):
    """A fifth draw on two sections."""
    first = skewed(random, _SECTIONS, rows)
    second = np.where(random.random(rows) < 0.2, (first + 1) % _SECTIONS, first)
    section = ids("section", first)
    both = _joined(section, ids("section", second), between="; ")
    return {
        "id": ids("article", np.arange(rows)),
        "text": _texts(np.hstack([_topical(random, topics, 15) for topics in (first, second)])),
        "section": section,
        "sections": pc.if_else(first == second, section, both),
        "keywords": _joined(section, _keywords(random, first, 3), between="; "),
    }


def adverts(random, rows):
    count = max(rows // 200, 10)
    topics = random.integers(_SECTIONS, size=count)
    return {"ad": ids("ad", np.arange(count)), "keywords": _keywords(random, topics, 4)}


def pages(random, rows):
    """The pages that the `links` of the same size start from."""
    page = pc.unique(links(random, rows)["source"])
    return {"page": page, "text": _texts(_topical(random, skewed(random, 12, len(page)), 30))}


def _senses(random, word, sense):
    name = _words().take(20_000 + word)
    text = _joined(name, _texts(_topical(random, (2 * word + sense) % 60, 15)))
    return {"word": name, "sense": ids("sense", sense)}, text


def banks(random, rows):
    tags, text = _senses(random, skewed(random, _AMBIGUOUS, rows), random.integers(2, size=rows))
    return tags | {"text": text}


def glosses(random, rows):
    tags, text = _senses(random, *np.divmod(np.arange(2 * _AMBIGUOUS), 2))
    return tags | {"gloss": text}


def subjects(random, rows):
    place, thing, act = (_words().take(100 + skewed(random, n, rows)) for n in (200, 9000, 500))
    return {"page": np.arange(rows), "string": _joined("(0)", place, "(1)", thing, "(2)", act)}


def firms(random, rows):
    """Each firm has two years, and the trades' sizes are skewed."""
    firm, year = np.divmod(np.arange(rows), 2)
    trade, value = skewed(random, 40, rows)[firm], random.lognormal(21, 1.5, rows)[firm]
    return {
        "firm": ids("firm", firm),
        "year": 2023 + year,
        "value": value.astype(np.int64),
        "business": _texts(_topical(random, trade, 1000)),
    }


def paragraphs(random, rows):
    return _texts(_topical(random, skewed(random, 40, rows), 80))
