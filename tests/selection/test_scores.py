import numpy as np
import pandas as pd
import pytest

from phenoray.selection.scores import site_weights, traditional_scores


def test_each_site_counts_the_same():
    environments = pd.DataFrame({"site": ["a", "a", "a", "b"]}, index=list("wxyz"))
    assert site_weights(environments).tolist() == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2])


def test_progeny_means_count_hybrids_once_within_their_type():
    trials = pd.DataFrame(
        [
            ("grain", "A", "X", 4.0),
            ("grain", "A", "X", 6.0),
            ("grain", "A", "Y", 9.0),
            ("grain", "B", "Y", np.nan),
            ("forage", "A", "Z", 30.0),
        ],
        columns=["type", "female", "male", "yield"],
    )
    crosses = pd.DataFrame(
        [("grain", "A", "X"), ("grain", "B", "Y"), ("grain", "A", "Z"), ("forage", "A", "Z")],
        columns=["type", "female", "male"],
    )

    scores = traditional_scores(crosses, trials, "yield")

    assert scores.tolist() == [(7 + 5) / 2, (0 + 9) / 2, (7 + 0) / 2, 30]
