import numpy as np
import pandas as pd

from phenoray.data.dataset import Markers
from phenoray.genetics.calls import Calls, marker_quality

MARKERS = Markers(
    pd.Index(["A", "B", "C", "A × C"]),
    pd.Index(["m1", "m2", "m3"]),
    np.array([[0, 2, 2], [2, -1, 2], [2, 0, 2], [2, 2, 2]], dtype=np.int8),
)


def calls_of(*rows):
    return Calls.of(MARKERS, pd.DataFrame(rows, columns=["genotype", "female", "male"]))


def test_a_cross_has_its_parents_mean_unless_it_was_genotyped():
    calls = calls_of(("A", "", ""), ("A × B", "A", "B"), ("A × C", "A", "C"), ("A × Z", "A", "Z"))

    dosages = calls.at(np.arange(3), np.float32([1, 1, 1]))

    np.testing.assert_array_equal(dosages, [[0, 2, 2], [1, 1.5, 2], [2, 2, 2], [0.5, 1.5, 1.5]])
    assert list(calls.genotyped) == [True, True, True, False]


def test_quality_counts_only_the_calls_that_were_made():
    quality = marker_quality(calls_of(("A", "", ""), ("B", "", ""), ("C", "", "")))

    np.testing.assert_allclose(quality["missing_share"], [0, 1 / 3, 0])
    np.testing.assert_allclose(quality["minor_allele_frequency"], [1 / 3, 0.5, 0], atol=1e-7)
    assert list(quality["varies"]) == [True, True, False]
