"""What two firms have in common, in words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lakemine.language.naming import name_lists

_LEAST_TOPIC_SHARE = 0.1


def main_topics(mixes: np.ndarray, top: int) -> np.ndarray:
    order = np.argsort(-mixes, axis=1, kind="stable")[:, :top]
    return np.where(np.take_along_axis(mixes, order, axis=1) >= _LEAST_TOPIC_SHARE, order, -1)


def shared_topics(mixes: np.ndarray, others: np.ndarray, names: pa.Array) -> pa.Array:
    return pc.binary_join(name_lists(main_topics(np.minimum(mixes, others), 2), names), ", ")
