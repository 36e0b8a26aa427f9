"""Seasons per second of the crop model beside torchcrop's LINTUL5, on one thread each.

    python experiments/benchmarks/seasons.py [--json] [--device cuda]

phenoray is timed from hourly weather to all ten measured traits: building its weather tables,
laying out the seasons and growing them. Every season lasts 180 days. Each time is the best of a
few runs after a first one, which pays for compiling.
"""

import argparse
import json
import resource
import time

import numpy as np
import pandas as pd
import torch

from phenoray.crop.fields import Fields
from phenoray.crop.phenotypes import MEASURED, product_table
from phenoray.crop.preset import load_crop
from phenoray.crop.season import Plants, Seasons, grow_in_pieces
from phenoray.crop.trenotypes import Bounds
from phenoray.data.folder import dataset_from_frames
from phenoray.simulation.climate import hourly_weather

DAYS, ENVIRONMENTS, CROSSES, HYBRIDS, RECORDS = 180, 21, 85_281, 1_474, 5_149
PEER_BATCHES = (2_000, 8_000)  # torchcrop keeps every day in memory, so it cannot take a grid


def best_seconds(work, repeats):
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def simulated_environments():
    random, names = np.random.default_rng(0), [f"E{n}" for n in range(ENVIRONMENTS)]
    planting = pd.Timestamp("2020-05-01")
    table = pd.DataFrame({"environment": names, "latitude": 42.0, "planting_date": planting})
    table["harvest_date"] = planting + pd.Timedelta(days=DAYS)
    weather = pd.concat([hourly_weather(2020, 42.0, random).assign(environment=n) for n in names])
    trials = pd.DataFrame({"environment": names, "genotype": "A", "yield_mg_ha": 1.0})
    return dataset_from_frames(trials, table, weather).environments, names


def time_phenoray(device):
    crop, (environments, names) = load_crop("sorghum"), simulated_environments()
    bounds, random = Bounds(crop), np.random.default_rng(1)
    types = np.resize(list(crop.types), CROSSES)
    centres = {name: bounds.typical_scores(name) for name in crop.types}
    scores = torch.stack([centres[name] for name in types])
    trenotypes = bounds(scores + bounds.score_spreads() * torch.randn(scores.shape)).to(device)
    products = product_table([crop.types[name].product for name in types]).to(device)
    grid = np.divmod(np.arange(CROSSES * ENVIRONMENTS), ENVIRONMENTS)
    records = random.integers(HYBRIDS, size=RECORDS), random.integers(ENVIRONMENTS, size=RECORDS)

    def forward():
        fields = Fields.of(environments, names, crop).to(device)
        grow_in_pieces(fields, Plants(trenotypes, products), *grid, MEASURED)

    def gradient():
        fields = Fields.of(environments, names, crop).to(device)
        plants = Plants(trenotypes[:HYBRIDS].clone().requires_grad_(), products[:, :HYBRIDS])
        Seasons(fields, *records).grow(plants, MEASURED).sum().backward()

    gradient_s = best_seconds(gradient, 5)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return CROSSES * ENVIRONMENTS / best_seconds(forward, 2), gradient_s, peak_mb


def time_torchcrop(device):
    import torchcrop
    from torchcrop.utils.io import make_constant_weather

    model = torchcrop.Lintul5Model().to(device)
    manager = torchcrop.CalibrationManager(
        model, specs=[torchcrop.ParameterSpec(name="crop.scale_factor_rue", bounds=(0.5, 1.5))]
    )

    def forward_rate(batch):
        weather = make_constant_weather(batch, DAYS, device=device)
        with torch.no_grad():
            return batch / best_seconds(lambda: model(weather, start_doy=60), 2)

    weather = make_constant_weather(RECORDS, DAYS, device=device)

    def gradient():
        manager.materialize()
        model(weather, start_doy=60).yield_.sum().backward()

    return max(map(forward_rate, PEER_BATCHES)), best_seconds(gradient, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="end with the figures as JSON")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)

    rate, gradient_s, peak_mb = time_phenoray(arguments.device)
    print(f"phenoray:  {rate:11,.0f} seasons/s; gradient of {RECORDS:,} in {gradient_s:.3f} s")
    print(f"           the whole process had peaked at {peak_mb:.0f} MB by the end of the gradient")
    peer_rate, peer_gradient_s = time_torchcrop(arguments.device)
    print(f"torchcrop: {peer_rate:11,.0f} seasons/s; gradient in {peer_gradient_s:.3f} s")
    figures = {
        "forward_ratio": rate / peer_rate,
        "gradient_ratio": peer_gradient_s / gradient_s,
        "seasons_per_s": rate,
        "gradient_s": gradient_s,
        "gradient_peak_mb": peak_mb,
        "torchcrop_seasons_per_s": peer_rate,
        "torchcrop_gradient_s": peer_gradient_s,
    }
    print(
        "ratios:    {forward_ratio:.0f}x forward, {gradient_ratio:.0f}x gradient".format(**figures)
    )
    if arguments.json:
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
