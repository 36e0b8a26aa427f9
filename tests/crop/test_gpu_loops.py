"""The GPU's loops in Numba's simulator, which checks their indexing on any machine."""

import os
import subprocess
import sys
from pathlib import Path

import torch

from crop_support import SORGHUM, fields, plants, seasons, weather
from phenoray.crop import blocks, fusion

DAYS = 12


def values_and_slopes():
    grown = plants(list(SORGHUM.types) * 10, scatter=0.5)
    trenotypes = grown.trenotypes.requires_grad_()
    field = fields(weather(days=DAYS, mean_c=30))
    values = seasons(field, 40).grow(grown, ["biomass_dry_mg_ha", "height_cm"])
    return values.detach(), torch.autograd.grad(values.sum(), trenotypes)[0] * trenotypes.detach()


def compare_with_the_cpu():
    expected = values_and_slopes()

    def launch(name, *tensors):
        loop = getattr(fusion.season_loops("cuda"), name)
        loop[len(tensors[2]), fusion.LANES](*(tensor.detach().numpy() for tensor in tensors))

    blocks._launch = launch
    blocks._scratch = lambda table, *shape: torch.empty(2, *shape[:-1], shape[-1] * fusion.LANES)
    torch.testing.assert_close(values_and_slopes(), expected, rtol=1e-3, atol=1e-3)


def test_the_gpu_loops_give_what_the_cpu_loops_give():
    folder = Path(__file__).parent
    paths = os.pathsep.join([str(folder), str(folder.parent), *sys.path])

    done = subprocess.run(
        [sys.executable, "-c", "import test_gpu_loops as test; test.compare_with_the_cpu()"],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
