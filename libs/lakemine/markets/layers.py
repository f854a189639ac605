"""CNN-FG's layers. Importing this needs PyTorch."""

import numpy as np
import torch
from torch import nn

from lakemine.markets.drawing import SIZE, draw_charts
from lakemine.markets.indicators import DAYS

_CHARTS_AT_ONCE = 128


class ChartReader(nn.Module):
    """Charts are drawn a batch at a time: kept, they would take twenty times their numbers."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 6, 5, padding=2),
            nn.MaxPool2d(2),  # Before the ReLU: the same result for a quarter of its work.
            nn.ReLU(),
            nn.Conv2d(6, 9, 5, padding=2),
            nn.MaxPool2d(2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(9 * (SIZE // 4) ** 2, 900),
            nn.ReLU(),
            nn.Linear(900, 32),
            nn.ReLU(),
            nn.Linear(32, 2),
        )

    def forward(self, scores: torch.Tensor) -> torch.Tensor:
        """The log odds of a rise, which is all that a softmax over two outputs depends on."""
        outputs = torch.cat([self.layers(_ink(part)) for part in scores.split(_CHARTS_AT_ONCE)])
        return outputs[:, 1:] - outputs[:, :1]


def starting_weights(module: nn.Module, seed: int) -> np.ndarray:
    """As PyTorch draws them, but not from its own generator, which all threads share."""
    random = torch.Generator().manual_seed(seed)
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            bound = layer.weight[0].numel() ** -0.5
            for values in layer.parameters():
                nn.init.uniform_(values, -bound, bound, random)
    return nn.utils.parameters_to_vector(module.parameters()).detach().numpy()


def _ink(scores: torch.Tensor) -> torch.Tensor:
    """White is 0, so that the convolutions' padding is blank paper."""
    charts = draw_charts(scores.numpy().reshape(len(scores), -1, DAYS))
    return torch.from_numpy(255 - charts).permute(0, 3, 1, 2) / 255
