"""One year's firms, and how alike any business description is to each of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from lakemine.engine.ids import Numbering
from lakemine.filings.describing import Describer, Descriptions
from lakemine.filings.reasons import shared_topics
from lakemine.language.naming import leading_terms
from lakemine.language.vocabulary import unit_rows
from lakemine.learners.neighbours import Best, one_each
from lakemine.learners.sparse_rows import dense_product

_TILE_CELLS = 1 << 22
_PAIRS_AT_ONCE = 10_000
_SHARED_TERMS = 5


def peer_fields(firm: pa.DataType) -> dict[str, pa.DataType]:
    """Parallel lists, the nearest peer first."""
    kinds = {"peers": firm, "similarities": pa.float32()}
    kinds |= dict.fromkeys(("shared_topics", "shared_words"), pa.string())
    return {name: pa.list_(kind) for name, kind in kinds.items()}


@dataclass(frozen=True)
class Market:
    year: int | None
    describer: Describer
    firms: pa.Array
    sizes: np.ndarray
    listed: Descriptions
    basis: np.ndarray
    """Turns a text's cosines with the listed firms into its latent semantic vector."""
    latent: np.ndarray
    """Those vectors of the listed firms, at length 1."""

    @cached_property
    def numbering(self) -> Numbering:
        return Numbering(self.firms)

    @cached_property
    def _index(self) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
        return np.sqrt(self.listed.mixes).T, self.listed.terms.T.tocsr(), _logs(self.sizes)

    @cached_property
    def _usual_size_factor(self) -> float:
        """Stands in where a size is missing, so that such a firm neither gains nor loses."""
        known = self.sizes[self.sizes > 0]
        logs = np.log(np.quantile(known if len(known) else [1], np.linspace(0.01, 0.99, 50)))
        gaps = np.abs(logs[:, None] - logs)
        return float(np.exp(-self.describer.method.size_decay * gaps).mean())

    def tiles(self, texts: Descriptions, sizes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Some rows' similarities to every listed firm, with the number of the first row."""
        method, (roots, _, logs) = self.describer.method, self._index
        for start, cosines in self._cosines(texts):
            rows = slice(start, start + len(cosines))
            # The product of two mixes' roots is their Bhattacharyya coefficient.
            alike = method.words * cosines + method.topics * np.sqrt(texts.mixes[rows]) @ roots
            if method.latent:
                latent = unit_rows(cosines @ self.basis) @ self.latent.T
                alike += method.latent * np.maximum(latent, 0)
            closeness = np.exp(-method.size_decay * np.abs(_logs(sizes[rows, None]) - logs))
            yield (
                start,
                np.minimum(alike, 1) * np.nan_to_num(closeness, nan=self._usual_size_factor),
            )

    def nearest(self, texts: Descriptions, sizes: np.ndarray, firms: pa.Array, top: int) -> Best:
        """No firm is its own peer, and a text with no known word has none."""
        themselves = one_each(self.numbering.codes(firms), len(self.firms))
        best = Best.empty(len(sizes), top)
        for start, alike in self.tiles(texts, sizes):
            best.offer(alike, themselves, start)
        best.columns[~texts.is_known[:, None] | (best.scores <= 0)] = -1
        return best

    def peers(
        self, texts: Descriptions, sizes: np.ndarray, firms: pa.Array, top: int
    ) -> list[pa.Array]:
        """The columns of `peer_fields`."""
        best = self.nearest(texts, sizes, firms, top)
        peers, similarities = best.lists(self.firms)
        rows, others = np.nonzero(best.columns >= 0)[0], best.columns[best.columns >= 0]
        topics, terms = [pa.array([], pa.string())], [pa.array([], pa.string())]
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            own, theirs = texts.take(rows[some]), self.listed.take(others[some])
            topics.append(shared_topics(own.mixes, theirs.mixes, self.describer.topic_names))
            shared = own.terms.multiply(theirs.terms)
            terms.append(leading_terms(shared, self.describer.terms, _SHARED_TERMS))
        reasons = map(pa.concat_arrays, (topics, terms))
        return [peers, similarities, *(pa.ListArray.from_arrays(peers.offsets, r) for r in reasons)]

    def points(self, texts: Descriptions | None = None) -> np.ndarray:
        """Dense vectors of length 1, for industries and the map. By default the listed firms'."""
        mixes, latent = self.listed.mixes, self.latent
        if texts is not None:
            mixes = texts.mixes
            latent = unit_rows(np.vstack([c @ self.basis for _, c in self._cosines(texts)]))
        method = self.describer.method
        return np.hstack([np.sqrt(method.topics * mixes), (1 - method.topics) ** 0.5 * latent])

    def _cosines(self, texts: Descriptions) -> Iterator[tuple[int, np.ndarray]]:
        step = max(_TILE_CELLS // len(self.firms), 1)
        for start in range(0, len(texts.mixes), step):
            yield start, dense_product(texts.terms[start : start + step], self._index[1])


def _logs(sizes: np.ndarray) -> np.ndarray:
    return np.log(np.where(sizes > 0, sizes, np.nan)).astype(np.float32)
