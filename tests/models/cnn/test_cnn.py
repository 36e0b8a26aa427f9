import numpy as np
import pytest
import torch

from phenoray.models.cnn import model as cnn_model
from phenoray.models.cnn.image import marker_pixels, pixel_legend, weather_pixels, weather_scaling
from phenoray.models.cnn.network import Network, class_edges
from phenoray.models.cnn.settings import CnnSettings
from phenoray.models.executor import SerialExecutor
from phenoray.models.factory import new_model
from planted import DEVICES, TRAIT, planted_trials


@pytest.mark.parametrize(
    ("markers", "filters", "columns", "parameters"),
    [(90, (10, 50), 40, 28_065), (17, (7, 42), 28, 16_849)],
    ids=["union", "cross"],
)
def test_the_papers_networks_have_its_sizes(markers, filters, columns, parameters):
    settings = CnnSettings(head="classes", first_filters=filters[0], second_filters=filters[1])

    network = Network(settings, columns, settings.classes)

    assert pixel_legend(["m"] * markers, settings.days)["column"].max() + 1 == columns
    assert sum(weights.numel() for weights in network.parameters()) == parameters
    assert network.outputs(torch.zeros(2, 3, 6, columns)).shape == (2, 15)


def test_each_marker_is_where_the_legend_says():
    pixels = marker_pixels(np.float32([[0, 0, 0, 0, 0, 1, 2, 0.5]]))[0]
    legend = pixel_legend(list("abcdefgh"), range(1)).set_index("feature")

    colours = [pixels[:, *legend.loc[name, ["row", "column"]]] for name in "afgh"]

    np.testing.assert_array_equal(colours, [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0]])
    assert not pixels[:, 2:, 1].any()  # the padding


def test_the_papers_encoding_drops_fractions_and_wraps():
    factors = np.tile(np.float32([12.9, 300, -3.5, np.nan]), (1, 6, 1))

    pixels = weather_pixels(factors, weather_scaling(factors), "paper")

    expected = [[0, 0, 12], [1, 0, 45], [0, 255, 3], [0, 0, 0]]
    np.testing.assert_allclose(255 * pixels[0, :, 0].T, expected, atol=1e-4)


def test_weather_that_training_never_had_is_not_shown():
    training = np.tile(np.float32([np.nan, 10, 20]), (2, 6, 1))

    pixels = weather_pixels(np.full((1, 6, 3), 20.0), weather_scaling(training), "scaled")

    assert not pixels[..., 0].any()
    assert (pixels[:, 0, :, 1:] > 0).all()


@pytest.mark.parametrize(("distinct", "classes"), [(1, 1), (3, 3), (1000, 15)])
def test_no_class_is_empty(distinct, classes):
    values = np.arange(1000.0) % distinct

    counts = np.bincount(np.searchsorted(class_edges(values, 15), values))

    assert len(counts) == classes
    assert counts.all()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("head", ["classes", "ordinal", "regression"])
def test_every_head_learns_on_every_device(head, device, monkeypatch):
    monkeypatch.setattr(cnn_model, "default_device", lambda: device)
    data = planted_trials()
    model = new_model("cnn", data, [TRAIT], {"head": head, "epochs": 12}, seed=0)

    model.fit(data.subset(np.arange(400) % 4 > 0), SerialExecutor())

    held_out = data.trials[::4]
    errors = model.predict(held_out, data.environments)[TRAIT].to_numpy() - held_out[TRAIT]
    assert model.network(TRAIT).mean_image.device.type == device
    assert np.sqrt(np.mean(errors**2)) < 0.5 * held_out[TRAIT].std()
