"""Which pixels a network's predictions rest on: saliency and Score-CAM.

References: Simonyan et al. (2014), arXiv:1312.6034; Wang et al. (2020), arXiv:1910.01279.
"""

import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from captum.attr import Saliency
from numpy.typing import NDArray
from torch import Tensor, nn
from torchcam.methods import ScoreCAM

from phenoray.data.dataset import Environments
from phenoray.models.cnn.image import Images
from phenoray.models.cnn.model import Cnn
from phenoray.models.cnn.network import Network
from phenoray.models.cnn.training import in_batches
from phenoray.models.features.weather import daily_factors

Maps = NDArray[np.float32]  # (images, 6 rows, columns)


def saliency(network: Network, images: Images) -> Maps:
    """The prediction's steepest slope among a pixel's colours, times that pixel's usual spread.

    That is in the trait's unit, so markers and weather compare however each was coloured.
    """
    method = Saliency(network)
    slopes = [method.attribute(batch.requires_grad_()) for batch in in_batches(images, network)]
    return (torch.cat(slopes).amax(dim=1) * network.pixel_spreads).cpu().numpy()


@torch.no_grad()
def score_cam(network: Network, images: Images) -> Maps:
    """From 0 to 1 in each half of an image: where the feature maps lie that keep its class.

    The maps are those of the first convolution: after pooling, a pixel mixes four markers or days.
    Each half is mapped with the other at its mean, or markers would spill onto the first day.
    """
    scorer, maps = _ClassScores(network), []
    columns = torch.arange(network.mean_image.shape[-1], device=network.mean_image.device)
    is_marker = columns < images.markers.shape[-1]
    with ScoreCAM(scorer, network.feature_maps, batch_size=512) as method:
        for batch in in_batches(images, network):
            whole = torch.zeros_like(batch[:, 0])
            for half in (is_marker, ~is_marker):
                scores = scorer((batch - network.mean_image) * half)
                whole += method(scores.argmax(dim=1).tolist())[0].nan_to_num() * half
            maps.append(whole)
    return torch.cat(maps).cpu().numpy()


METHODS = {"saliency": saliency, "score_cam": score_cam}


class _ClassScores(nn.Module):
    """How near the prediction is to each class, for any head.

    It takes departures from the mean image, so that what a mask hides becomes average, not black.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.eval()

    def forward(self, departures: Tensor) -> Tensor:
        means = self.network.class_means
        predicted: Tensor = self.network(departures + self.network.mean_image)
        usual_gap = (means[-1] - means[0]).clamp(min=1e-6) / len(means)
        return -(predicted[:, None] - means).abs() / usual_gap


def randomised(network: Network, seed: int) -> Network:
    """A copy with each layer's weights shuffled. A map that survives this shows only the image.

    Reference: Adebayo et al. (2018), arXiv:1810.03292.
    """
    random, shuffled = torch.Generator().manual_seed(seed), copy.deepcopy(network)
    for weights in shuffled.parameters():
        order = torch.randperm(weights.numel(), generator=random).to(weights.device)
        weights.data = weights.data.flatten()[order].view_as(weights)
    return shuffled


@dataclass(frozen=True)
class Attributions:
    legend: pd.DataFrame  # a row per pixel
    by_method: dict[str, pd.DataFrame]  # (records, pixels), NaN where the weather is masked

    @classmethod
    def of(
        cls,
        model: Cnn,
        trait: str,
        records: pd.DataFrame,
        environments: Environments,
        network: Network | None = None,
    ) -> "Attributions":
        """Of the model's own network, unless another is given."""
        images, legend = model.images(trait, records, environments), model.legend(trait)
        names = list(records["environment"].unique())
        missing = np.isnan(daily_factors(environments, names, model.settings.days))
        missing |= ~model.state[trait]["weather"]["seen"]
        masked = np.pad(missing, ((0, 0), (0, 0), (images.markers.shape[-1], 0)))[
            images.environment
        ]
        by_method = {}
        for name, method in METHODS.items():
            maps = np.where(masked, np.nan, method(network or model.network(trait), images))
            by_method[name] = pd.DataFrame(maps[:, legend["row"], legend["column"]])
        return cls(legend, by_method)

    def table(self, records: slice | NDArray[np.bool_] = slice(None)) -> pd.DataFrame:
        """Each pixel's mean over these records and its ranks, the most salient first.

        A pixel counts as 0 where it is masked, and is blank if it always is.
        """
        table = self.legend.copy()
        for name, values in self.by_method.items():
            table[name] = values[records].sum(min_count=1).astype(float) / len(values[records])
            table[f"{name}_rank"] = table[name].rank(ascending=False, method="min").astype("Int64")
        return table.sort_values("saliency_rank", kind="stable").reset_index(drop=True)
