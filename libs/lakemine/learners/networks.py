"""Neural networks on every row: the workers add up their gradients at each step of Adam."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from lakemine.errors import import_extra
from lakemine.learners.encoding import Encoder
from lakemine.learners.interface import REGRESSION, Fit, Lesson, Predictor, errors_of
from lakemine.learners.logit import Examples
from lakemine.learners.sampling import random_for

MOST_EPOCHS = 60
_PATIENCE = 4
_FEWEST_STEPS_AN_EPOCH = 30
_TILE = 2048


@dataclass(frozen=True)
class Network(Predictor):
    shape: str
    dropout: float
    outputs: int
    weights: np.ndarray
    centre: float = 0
    spread: float = 1
    """A regression's amounts are learnt as standard scores."""

    @property
    def packages(self) -> list[str]:
        return ["torch"]

    def margins(self, codes: np.ndarray, encoder: Encoder) -> np.ndarray:
        torch = import_extra("torch", "deep")
        if "module" not in vars(self):
            vars(self)["module"] = self.build(encoder).eval()
        margins = np.empty((len(codes), self.outputs), np.float32)
        with torch.no_grad():
            for start in range(0, len(codes), _TILE):
                rows = torch.from_numpy(encoder.dense(codes[start : start + _TILE]))
                margins[start : start + _TILE] = vars(self)["module"](rows).numpy()
        return margins * self.spread + self.centre

    def layers(self, encoder: Encoder) -> Any:
        from lakemine.learners.layers import build

        return build(self.shape, encoder.linear_sources, self.dropout, self.outputs)

    def build(self, encoder: Encoder) -> Any:
        torch = import_extra("torch", "deep")
        module = self.layers(encoder)
        if len(self.weights):
            torch.nn.utils.vector_to_parameters(torch.tensor(self.weights), module.parameters())
        return module

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "module"}


def learn_network(lesson: Lesson, shape: str, dropout: float) -> Fit:
    """It tunes the number of epochs."""
    return train_network(lesson, Network(shape, dropout, lesson.outputs, np.empty(0, np.float32)))


def train_network(
    lesson: Lesson, untrained: Network, rate: float = 2e-3, most_rows_an_epoch: int | None = None
) -> Fit:
    """Under `most_rows_an_epoch`, each epoch goes on through the rows where the last stopped."""
    torch = import_extra("torch", "deep")
    worker, group = lesson.worker, lesson.worker.group
    torch.set_num_threads(1)  # The steps are too small to share between threads.
    torch.manual_seed(lesson.seed)
    centre, spread = _scaling(lesson)
    network = replace(untrained, centre=centre, spread=spread)
    module = network.build(lesson.encoder)
    # The parameters become views of one array, which a checkpoint saves and restores in place.
    flat = torch.nn.utils.parameters_to_vector(module.parameters()).detach()
    torch.nn.utils.vector_to_parameters(flat, module.parameters())
    torch.manual_seed(lesson.seed + 1 + group.rank)
    descend = _adam(flat, rate)
    rows = lesson.rows()
    an_epoch = min(rows, most_rows_an_epoch or rows)
    batch = int(np.clip(an_epoch // 120, 32, 2048))
    steps = max(-(-an_epoch // batch), _FEWEST_STEPS_AN_EPOCH)
    batches = _batches(lesson, batch / rows)
    best, record = flat.numpy().copy(), np.array([np.inf, 0])
    epochs = round(lesson.setting or 10) if lesson.validation is None else MOST_EPOCHS
    for epoch in worker.steps(lesson.name, epochs, [flat.numpy(), best, record]):
        for examples in islice(batches, steps):
            gradient = (
                _gradient(module, network, examples, lesson) if len(examples.labels) else 0 * flat
            )
            descend(torch.from_numpy(group.sum(gradient.numpy()) / batch))
        latest = replace(network, weights=flat.numpy().copy())
        loss = -epoch if lesson.validation is None else _validation_loss(latest, lesson)
        if loss < record[0]:
            best[:], record[:] = latest.weights, (loss, epoch + 1)
        elif epoch + 1 - record[1] >= _PATIENCE:
            break
    return Fit(replace(network, weights=group.from_first(best)), record[1])


def _adam(weights: Any, rate: float) -> Callable[[Any], None]:
    """A step of AdamW for each gradient. PyTorch's class takes seconds to import a compiler."""
    import torch
    from torch.optim.adamw import adamw

    state: Any = [torch.zeros_like(weights)], [torch.zeros_like(weights)], [], [torch.tensor(0.0)]
    usual: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.01}
    return lambda gradient: adamw(
        [weights], [gradient], *state, fused=True, amsgrad=False, maximize=False, lr=rate, **usual
    )


def _scaling(lesson: Lesson) -> tuple[float, float]:
    """Where the margins start, and their unit."""
    if lesson.classes > 2:
        return 0, 1
    labels = np.concatenate([block.labels for block in lesson.blocks()]).astype(np.float64)
    rows, total, squares = lesson.worker.group.total(len(labels), labels.sum(), (labels**2).sum())
    if lesson.classes == REGRESSION:
        return total / rows, max(squares / rows - (total / rows) ** 2, 1e-12) ** 0.5
    return float(np.log((total + 1) / (rows - total + 1))), 1


def _batches(lesson: Lesson, share: float) -> Iterator[Examples]:
    """Without end, each with that share of this worker's rows."""
    random = random_for("batches", lesson.seed, lesson.worker.group.rank)
    places = [(blocks, index) for blocks in lesson.train for index in range(len(blocks))]
    size = max(round(share * sum(len(block.labels) for block in lesson.blocks())), 1)
    while True:
        # A few blocks are mixed at a time, since one may hold a single period or class.
        for chosen in np.array_split(random.permutation(len(places)), -(-len(places) // 16)):
            pool = Examples.joined([places[place][0][places[place][1]] for place in chosen])
            order = random.permutation(len(pool.labels))
            yield from (pool[part] for part in np.array_split(order, max(len(order) // size, 1)))


def _gradient(module: Any, network: Network, examples: Examples, lesson: Lesson) -> Any:
    torch = import_extra("torch", "deep")
    outputs = module(torch.from_numpy(lesson.encoder.dense(examples.features)))
    margins = outputs.detach().numpy() * network.spread + network.centre
    slopes = errors_of(margins, examples.labels, lesson.classes)[1] / network.spread
    if examples.weights is not None:
        slopes *= examples.weights[:, None]
    parts = torch.autograd.grad(
        outputs, list(module.parameters()), torch.from_numpy(slopes).float()
    )
    return torch.cat([part.reshape(-1) for part in parts])


def _validation_loss(network: Network, lesson: Lesson) -> float:
    assert lesson.validation is not None
    own = 0.0
    for block in lesson.validation:
        margins = network.margins(block.features, lesson.encoder)
        losses = errors_of(margins, block.labels, lesson.classes)[0]
        own += float(losses.sum() if block.weights is None else losses @ block.weights)
    return lesson.worker.group.total(own)[0]
