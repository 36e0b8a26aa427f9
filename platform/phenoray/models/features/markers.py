"""The markers that a model uses: selected from its training data alone, and only once."""

import hashlib
from typing import Annotated, Literal, TypeVar

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from pydantic import Field

from phenoray.data.dataset import RECORD_COLUMNS, Dataset, Markers, distinct_genotypes
from phenoray.genetics.calls import Calls, Dosages, evenly_spaced
from phenoray.models.interface import Model, ModelSettings, State

REMEMBERED_SELECTIONS = 64
MOST_SELECTING_GENOTYPES = 3000

LeastMarkers = Annotated[
    int, Field(ge=0, le=500, description="A smaller set is topped up with the next best.")
]


class MarkerSettings(ModelSettings):
    marker_set: Literal["union", "cross"] = "union"
    least_markers: LeastMarkers = 90  # the size of the paper's union set


Settings = TypeVar("Settings", bound=MarkerSettings)


class MarkerModel(Model[Settings]):
    """Its `state` has an entry per trait, whose `markers` are from `choose_markers`."""

    slow = True

    def fallbacks(self, records: pd.DataFrame) -> NDArray[np.bool_]:
        """A parent without markers is taken to be the average line."""
        genotypes, rows = distinct_genotypes(records)
        return ~chosen_calls(self.state[self.traits[0]]["markers"], genotypes).genotyped[rows]

    def tables(self) -> dict[str, pd.DataFrame]:
        chosen = [
            (trait, name) for trait in self.traits for name in self.state[trait]["markers"]["names"]
        ]
        return {"selected_markers": pd.DataFrame(chosen, columns=["trait", "marker"])}


def choose_markers(data: Dataset, trait: str, settings: MarkerSettings, seed: int) -> State:
    """The chosen markers in the order of the file, with their calls in every genotyped line."""
    markers = data.markers
    assert markers is not None
    calls = Calls.of(markers, data.trials.drop_duplicates("genotype"))
    count = len(markers.names)
    ranking = _ranking(data, trait, seed) if count > settings.least_markers else None
    in_set = []
    if ranking is None:  # all of them, or an even spread if there is too little data to choose
        columns = evenly_spaced(markers, settings.least_markers)
    else:
        chosen = ranking[settings.marker_set]
        # A marker in tight linkage with a better one would add little.
        spare = ranking[~chosen].sort_values("leads", ascending=False, kind="stable")
        extra = spare.index[: max(settings.least_markers - chosen.sum(), 0)]
        in_set = list(ranking.index[chosen])
        columns = np.sort([*in_set, *extra]).astype(np.intp)
    return {
        "names": list(markers.names[columns]),
        "in_set": np.isin(columns, in_set),  # the others only top it up
        "lines": markers.lines.tolist(),
        "dosage": markers.dosage[:, columns],
        "mean": pd.DataFrame(calls.at(columns)).mean().fillna(1.0).to_numpy(np.float32),
    }


def chosen_calls(chosen: State, genotypes: pd.DataFrame) -> Calls:
    markers = Markers(pd.Index(chosen["lines"]), pd.Index(chosen["names"]), chosen["dosage"])
    return Calls.of(markers, genotypes)


def chosen_dosages(chosen: State, genotypes: pd.DataFrame) -> Dosages:
    """(genotypes, markers). A missing call, or a parent without markers, is the average one."""
    return chosen_calls(chosen, genotypes).at(np.arange(len(chosen["names"])), chosen["mean"])


def _content(data: Dataset, trait: str, seed: int) -> tuple[bytes, int]:
    assert data.markers is not None
    digest = hashlib.sha256(np.ascontiguousarray(data.markers.dosage).data)
    for table in (data.trials[[*RECORD_COLUMNS, trait]], data.markers.lines):
        digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().data)
    return digest.digest(), seed


@cached(LRUCache(REMEMBERED_SELECTIONS), key=_content)
def _ranking(data: Dataset, trait: str, seed: int) -> pd.DataFrame | None:
    """Best first, with `cross`, `union` and `leads`."""
    from phenoray.genetics.linkage import linkage_leads
    from phenoray.genetics.panel import Panel, TooLittleData
    from phenoray.genetics.selection import select_quickly
    from phenoray.genetics.settings import SelectionSettings

    try:
        panel = Panel.of(data, trait, SelectionSettings(seed=seed))
    except TooLittleData:
        return None
    if len(panel.values) > MOST_SELECTING_GENOTYPES:
        order = np.random.default_rng(seed).permutation(len(panel.values))
        panel = panel.subset(order[:MOST_SELECTING_GENOTYPES])
    table = select_quickly(panel, seed)
    leads = linkage_leads(panel, table.index.to_numpy()) == np.arange(len(table))
    return table[["cross", "union"]].assign(leads=leads)
