"""The parts of a page that can be wrong without failing."""

from itertools import combinations

import numpy as np

from lakemine.reports.charts import draw
from lakemine.reports.content import Points
from lakemine.reports.labelling import place_labels

FRAME = np.array([[0, 0], [400, 300]])


def test_labels_keep_clear_of_each_other_and_inside_the_frame():
    points = np.random.default_rng(0).uniform(0.07, 0.93, (60, 2)) * FRAME[1]
    size = np.array([40, 10])
    centres = place_labels(points, np.tile(size, (60, 1)), FRAME)
    assert not any((abs(a - b) < size).all() for a, b in combinations(centres, 2))
    assert (centres - size / 2 >= FRAME[0]).all()
    assert (centres + size / 2 <= FRAME[1]).all()
    assert (abs(centres - points) >= size / 2).any(axis=1).all()


def test_the_first_labels_get_the_room():
    sizes = np.array([[0, 10], *[[60, 10]] * 39])
    placed = ~np.isnan(place_labels(np.full((40, 2), 150.0), sizes, FRAME)[:, 0])
    assert placed[:5].tolist() == [False, True, True, True, True]
    assert not placed[-1]


def test_a_map_names_points_that_lie_together():
    names = ["시험", "a long name", "$x^$", ""]
    image = draw(Points("", [0, 0, 0, 1], [0, 0, 0, 1], ["group"] * 4, names)).decode()
    assert all(f">{name}<" in image for name in names[:3])
