from itertools import product

import numpy as np
import pandas as pd
import pytest

from phenoray.data.folder import dataset_from_frames
from phenoray.models.executor import SerialExecutor
from phenoray.models.predictor import Predictor
from phenoray.report.trust import verdict
from phenoray.selection.trust import Trust


def fitted(heritable):
    """30 × 10 crosses in 12 trials whose levels lie far apart."""
    random = np.random.default_rng(1)
    place, female, male = np.array(list(product(range(12), range(30), range(10)))).T
    merit = random.normal(size=30)[female] + random.normal(size=10)[male]
    trials = pd.DataFrame({"environment": place, "female": female, "male": male + 100}).astype(str)
    trials["y"] = 50 + 5 * place + heritable * merit + random.normal(size=len(place))
    return Predictor.fit("progeny-mean", dataset_from_frames(trials), SerialExecutor())


@pytest.mark.parametrize("direction", ["up", "down"])
def test_the_headline_is_for_untested_crosses_in_new_seasons(direction):
    predictor = fitted(heritable=1.0)
    trust = Trust.of(predictor, "y", direction)

    scores, in_new_seasons = trust.headline(untested=True)

    new = predictor.held_out.query("genotype_records == 0 and environment_records == 0")
    trials = [trial for _, trial in new.groupby("environment")]
    best = "nlargest" if direction == "up" else "nsmallest"
    leads = [
        getattr(trial, best)(len(trial) // 10, "predicted")["observed"].mean()
        - trial["observed"].mean()
        for trial in trials
    ]
    assert in_new_seasons
    assert scores["r"] == pytest.approx(np.mean([t.observed.corr(t.predicted) for t in trials]))
    assert scores["gain"] == pytest.approx(abs(np.mean(leads)))
    np.testing.assert_allclose(trust.held_out["benchmark"], trust.held_out["predicted"])


def test_noise_is_called_unproven_however_far_apart_the_trials_lie():
    trust = Trust.of(fitted(heritable=0.0), "y", "up")
    assert verdict(trust, "crosses", untested=True).startswith("Unproven")
