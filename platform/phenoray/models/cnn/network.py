"""The network, and the heads that turn its outputs into a trait's own unit.

Reference: Bavykina et al. (2022), tables 2 and 3.
"""

from collections import OrderedDict

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import ndtr
from torch import Tensor, nn
from torch.nn import functional

from phenoray.models.cnn.image import ROWS
from phenoray.models.cnn.settings import CnnSettings

NORMAL_SPAN = 2.3  # classes are as large as equal slices of a bell curve, out to so many deviations
ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "tanh": nn.Tanh}


def class_edges(values: NDArray[np.float64], classes: int) -> NDArray[np.float64]:
    """The upper limits of all classes but the last. None is empty.

    As in the paper the outer classes are small, since no prediction can pass their means.
    """
    scores = np.linspace(-NORMAL_SPAN, NORMAL_SPAN, classes + 1)[1:-1]
    edges = np.unique(np.quantile(values, ndtr(scores), method="lower"))
    return np.asarray(edges[edges < values.max()], dtype=np.float64)


class Network(nn.Module):
    """Two rounds of convolution and pooling, then two dense layers."""

    mean_image: Tensor
    pixel_spreads: Tensor  # in training, for explanations
    class_means: Tensor

    def __init__(self, settings: CnnSettings, columns: int, classes: int) -> None:
        super().__init__()
        self.head = settings.head
        activation = ACTIVATIONS[settings.activation]

        def convolution(inputs: int, filters: int) -> nn.Sequential:
            norm = [nn.BatchNorm2d(filters, affine=False)] if settings.batch_norm else []
            # The activations all rise, so they may follow the pooling, on a quarter of the pixels.
            layers = [nn.Conv2d(inputs, filters, 3, padding=1), *norm, nn.MaxPool2d(2)]
            return nn.Sequential(*layers, activation())

        pooled = settings.second_filters * (ROWS // 4) * (columns // 4)
        outputs = {"classes": classes, "ordinal": max(classes - 1, 1), "regression": 1}[self.head]
        layers = OrderedDict[str, nn.Module](
            first=convolution(3, settings.first_filters),
            second=convolution(settings.first_filters, settings.second_filters),
            flatten=nn.Flatten(),
            hidden=nn.Sequential(nn.Linear(pooled, settings.hidden_units), activation()),
            output=nn.Linear(settings.hidden_units, outputs),
        )
        self.layers = nn.Sequential(layers)
        self.register_buffer("mean_image", torch.zeros(3, ROWS, columns))
        self.register_buffer("pixel_spreads", torch.zeros(ROWS, columns))
        self.register_buffer("class_means", torch.zeros(classes))

    @property
    def feature_maps(self) -> nn.Module:
        """The last layer that still has a value for every pixel."""
        return list(self.layers[0].children())[-3]

    def outputs(self, images: Tensor) -> Tensor:
        centred = (images - self.mean_image).contiguous(memory_format=torch.channels_last)
        outputs: Tensor = self.layers(centred)
        return outputs

    def forward(self, images: Tensor) -> Tensor:
        """(images,): the expected value of the trait."""
        outputs, means = self.outputs(images), self.class_means
        if self.head == "classes":
            return outputs.softmax(dim=1) @ means
        if self.head == "ordinal":  # each output is the log-odds of passing one edge
            return means[0] + (outputs.sigmoid() * means.diff()).sum(dim=1)
        return means.mean() + outputs[:, 0] * means.std(correction=0)

    def loss(self, images: Tensor, values: Tensor, classes: Tensor) -> Tensor:
        if self.head == "regression":
            variance = self.class_means.var(correction=0).clamp(min=1e-12)
            return functional.mse_loss(self(images), values) / variance
        outputs = self.outputs(images)
        if self.head == "classes":
            return functional.cross_entropy(outputs, classes)
        passed = classes[:, None] > torch.arange(outputs.shape[1], device=classes.device)
        return functional.binary_cross_entropy_with_logits(outputs, passed.float())
