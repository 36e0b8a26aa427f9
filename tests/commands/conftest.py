import numpy as np
import pandas as pd
import pytest

import phenoray
from runtime_support import store  # noqa: F401


@pytest.fixture(scope="session")
def hybrid_trials():
    """Two thirds of 12 x 5 crosses, and a check, in four environments."""
    random = np.random.default_rng(0)
    females = {f"{number:03}": random.normal() for number in range(12)}
    males = {name: random.normal() for name in ["NA", "=M1", "M,2", "Mü3", "M4"]}
    rows = [
        (f"E{place}", "", female, male, 8 + place + from_female + from_male)
        for place in range(4)
        for f, (female, from_female) in enumerate(females.items())
        for m, (male, from_male) in enumerate(males.items())
        if (f + m) % 3
    ] + [(f"E{place}", "Check", "", "", 8.0 + place) for place in range(4)]
    trials = pd.DataFrame(
        rows, columns=["environment", "genotype", "female", "male", "yield_mg_ha"]
    )
    trials["yield_mg_ha"] += random.normal(0, 0.3, len(trials))
    return trials.assign(height_cm=random.normal(200, 10, len(trials)))


@pytest.fixture(scope="session")
def hybrid_folder(hybrid_trials, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hybrids")
    hybrid_trials.to_csv(folder / "trials.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def hybrid_run(hybrid_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("fitted") / "run"
    phenoray.fit(hybrid_folder, model="progeny-mean", workers=1, out=out)
    return out
