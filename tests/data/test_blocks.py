import numpy as np
import pandas as pd
import pytest

from phenoray.data.folder import dataset_from_frames
from phenoray.data.storage import load_dataset, save_dataset

TRUTH = pd.Series(np.linspace(10, 20, 48), [f"G{number:02}" for number in range(48)])


def lattice(noise, seed=0):
    """Two replicates of eight blocks, of which the first sorts the genotypes by their merit."""
    random = np.random.default_rng(seed)
    order = np.r_[np.arange(48), random.permutation(48)]
    block = np.arange(96) // 6
    value = TRUTH.to_numpy()[order] + random.normal(0, 1.5, 16)[block] + random.normal(0, noise, 96)
    layout = {"environment": "E", "rep": block // 8, "block": block % 8}
    return pd.DataFrame({**layout, "genotype": TRUTH.index[order], "yield": value})


def errors(table):
    error = table.set_index("genotype")["yield"] - TRUTH
    return error - error.mean()


def test_without_noise_genotypes_come_back_exactly_though_blocks_sort_them():
    data = dataset_from_frames(lattice(noise=0.0))

    np.testing.assert_allclose(errors(data.trials), 0, atol=1e-6)
    assert errors(data.plot_means).std() > 0.5


def test_it_matches_the_mixed_model_equations_written_out():
    plots = lattice(noise=0.5).drop(index=[3, 50])
    x = pd.get_dummies(plots["genotype"], dtype=float)
    z = pd.get_dummies(plots["rep"] * 8 + plots["block"], dtype=float).to_numpy()
    y, both = plots["yield"].to_numpy(), np.c_[x, z]

    def residual(design, values):
        return values - design @ np.linalg.lstsq(design, values)[0]

    error = (residual(both, y) ** 2).sum() / (len(y) - 48 - 15)
    between = (residual(x.to_numpy(), y) ** 2).sum() - (len(y) - 48) * error
    ratio = error * (residual(x.to_numpy(), z) ** 2).sum() / between
    expected = np.linalg.solve(both.T @ both + np.diag([0] * 48 + [ratio] * 16), both.T @ y)[:48]

    trials = dataset_from_frames(plots).trials.sort_values("genotype")

    np.testing.assert_allclose(trials["yield"], expected, rtol=1e-9)


def test_blocks_that_share_no_genotype_are_left_alone():
    plots = lattice(noise=0.5)[:48]
    data = dataset_from_frames(pd.concat([plots, plots.assign(**{"yield": plots["yield"] + 1})]))

    np.testing.assert_allclose(data.trials["yield"], data.plot_means["yield"])


@pytest.mark.parametrize("stored", [False, True])
def test_a_subset_is_as_if_the_other_plots_had_never_been_grown(tmp_path, stored):
    plots = lattice(noise=0.5)
    data = dataset_from_frames(plots)
    if stored:
        save_dataset(data, tmp_path)
        data = load_dataset(tmp_path)
    keep = np.arange(48) % 4 > 0

    part = data.subset(keep).subset(np.arange(36) > 2)

    alone = dataset_from_frames(plots[plots["genotype"].isin(part.trials["genotype"])])
    pd.testing.assert_frame_equal(part.trials, alone.trials, rtol=1e-12)
    assert not np.allclose(part.trials["yield"], data.trials["yield"][keep][3:])
