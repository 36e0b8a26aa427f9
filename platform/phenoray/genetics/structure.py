"""Population structure: identity by state, multidimensional scaling and k-medoids.

Reference: Bavykina et al. (2022), section 3.3.1.
"""

from dataclasses import dataclass

import kmedoids
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, orth
from scipy.spatial.distance import cdist

from phenoray.genetics.calls import Calls, Columns, Dosages

AXES = 10
MOST_GROUPS = 12
LEAST_GROUP_SIZE = 5  # on average
LEAST_SILHOUETTE = 0.25  # below this, groups are arbitrary cuts through one cloud
# In a single family the leading axes are chromosomes, all of like variance. Correcting for those
# would take out the genes on them, so an axis counts only if it has this many times the last one's.
LEAST_AXIS_RATIO = 3.0
LEAST_MARKERS = 100  # with fewer, an axis or a group is just a few markers, and may be the genes
MOST_MARKERS = 5000  # evenly spaced; more hardly change a similarity
MOST_LANDMARKS = 2000  # genotypes that set the axes; any others are projected onto them


@dataclass(frozen=True)
class Structure:
    coordinates: Dosages  # (genotypes, axes)
    variance_shares: NDArray[np.float64]  # by axis
    leading_axes: int  # those that stand out from the rest
    groups: NDArray[np.intp]  # from 0
    silhouettes: dict[int, float]  # by the number of groups tried

    def basis(self) -> Dosages:
        """Orthonormal columns that span the groups and the leading axes."""
        membership = np.eye(self.groups.max() + 1)[self.groups]
        basis: Dosages = orth(np.hstack([membership, self.coordinates[:, : self.leading_axes]]))
        return basis.astype(np.float32)


def identity_by_state(first: Dosages, second: Dosages) -> Dosages:
    """The share of equal calls, among the markers called in both genotypes."""

    def matches(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> Dosages:
        return one.astype(np.float32) @ other.astype(np.float32).T

    states = [state for state in np.arange(5) / 2 if (second == state).any()]
    equal = sum(matches(first == state, second == state) for state in states)
    called = matches(~np.isnan(first), ~np.isnan(second))
    similarity = np.asarray(equal / np.maximum(called, 1), dtype=np.float32)
    # Two genotypes with no marker in common are as alike as any two.
    return np.where(called > 0, similarity, similarity.mean(where=called > 0))


def find_structure(calls: Calls, columns: Columns, groups: int | None, seed: int) -> Structure:
    """Without `groups`, their number is the one with the best silhouette. 1 corrects nothing."""
    dosages = calls.at(columns[:: -(-len(columns) // MOST_MARKERS)])
    if groups is None and len(columns) < LEAST_MARKERS:
        groups = 1
    landmarks = np.sort(np.random.default_rng(seed).permutation(len(calls))[:MOST_LANDMARKS])
    coordinates, shares = _scale(identity_by_state(dosages, dosages[landmarks]), landmarks)
    distances = cdist(coordinates[landmarks], coordinates[landmarks])

    most = min(MOST_GROUPS, len(landmarks) // LEAST_GROUP_SIZE)
    counts = range(2, most + 1) if groups is None else [min(groups, len(landmarks))] * (groups > 1)
    found = {k: kmedoids.fasterpam(distances, k, random_state=seed, n_cpu=1) for k in counts}
    silhouettes = {
        k: float(kmedoids.silhouette(distances, each.labels, n_cpu=1)[0])
        for k, each in found.items()
    }
    best = max(silhouettes, key=silhouettes.__getitem__, default=None)
    labels = np.zeros(len(calls), dtype=np.intp)
    if best is not None and (groups is not None or silhouettes[best] >= LEAST_SILHOUETTE):
        labels = cdist(coordinates, coordinates[landmarks[found[best].medoids]]).argmin(axis=1)
    leading = 0 if groups == 1 else int((shares > LEAST_AXIS_RATIO * shares[-1]).sum())
    return Structure(coordinates, shares, leading, labels, silhouettes)


def _scale(similarity: Dosages, landmarks: NDArray[np.intp]) -> tuple[Dosages, NDArray[np.float64]]:
    """Classical scaling of (genotypes, landmarks), and each axis's share of the variance."""
    centred = similarity - similarity[landmarks].mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    count = len(landmarks)
    values, vectors = eigh(centred[landmarks], subset_by_index=(max(count - AXES, 0), count - 1))
    values = np.maximum(values[::-1], 1e-6)
    coordinates: Dosages = centred @ vectors[:, ::-1] / np.sqrt(values)
    return coordinates, values.astype(np.float64) / np.trace(centred[landmarks])
