"""Adam on one flat vector, which is also what workers sum and checkpoints hold.

Large steps magnify rounding. So whatever is summed over records is summed in double precision,
and then rounded to single, which wipes out the trace of how the records were shared among workers.
"""

import torch
from torch import Tensor

from phenoray.models.bistage.network import Weights

MOMENTUM, SMOOTHING = 0.8, 0.98
# Slopes are of a log-likelihood, so one this small is rounding, which Adam would blow up.
LEAST_SLOPE = 0.01


class Descent:
    """`torch.optim` would do, but importing it costs every worker two seconds."""

    def __init__(self, weights: Weights, rates: dict[str, float]) -> None:
        self._shapes = {name: value.shape for name, value in weights.items()}
        self.vector = torch.cat([value.flatten() for value in weights.values()]).double()
        self.vector.requires_grad_()
        self.moments = torch.zeros(2, len(self.vector), device=self.vector.device)
        self._rates = torch.cat(
            [torch.full_like(value, rates[name]).flatten() for name, value in weights.items()]
        )

    def weights(self) -> Weights:
        pieces = self.vector.split([shape.numel() for shape in self._shapes.values()])
        return {
            name: piece.view(shape)
            for (name, shape), piece in zip(self._shapes.items(), pieces, strict=True)
        }

    @torch.no_grad()
    def step(self, slope: Tensor, rate: float, number: int) -> None:
        """`number` counts steps from 1."""
        slope, (mean, square) = slope.float(), self.moments
        mean.lerp_(slope, 1 - MOMENTUM)
        square.lerp_(slope * slope, 1 - SMOOTHING)
        size = (square / (1 - SMOOTHING**number)).sqrt_().add_(LEAST_SLOPE)
        pace = -rate / (1 - MOMENTUM**number)
        self.vector.copy_(self.vector.float().addcdiv_(self._rates * mean, size, value=pace))
