"""Which markers matter for a trait: a tuned selection, its stability, and groups in linkage."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Dataset, Markers
from phenoray.evaluation.folds import Holdout, deal
from phenoray.genetics.boruta import strongest
from phenoray.genetics.forests import ForestShape, grow_forest
from phenoray.genetics.linkage import linkage_leads
from phenoray.genetics.panel import Panel
from phenoray.genetics.selection import select_markers, select_quickly
from phenoray.genetics.settings import SelectionSettings
from phenoray.models.executor import Choice, Executor, Range, Space

FOREST_SPACE: Space = {
    "depth": Range(2, 5),
    "least_leaf": Range(3, 20, log=True),
    # With a smaller share, most trees lack the genes and credit noise, and Boruta loses power.
    "column_share": Range(0.25, 0.5),
}
TUNING_FOLDS, TUNING_TREES = 3, 100
RESAMPLE_SHARE = 2 / 3  # of the genotypes; with more, a chance finding would come back too
FLAGS = ["by_gini", "by_shap", "by_boruta", "cross", "union"]

# Corrected dosages of the markers that the training genotypes favour, and who is held out.
_TuningFold = tuple[NDArray[np.float32], Holdout]


@dataclass(frozen=True)
class MarkerStudy:
    trait: str
    panel: Panel
    shape: ForestShape
    trials: pd.DataFrame  # of the search, best first
    markers: pd.DataFrame  # all of them, best first

    def genotypes(self) -> pd.DataFrame:
        structure = self.panel.structure
        axes = {f"mds_{axis + 1}": values for axis, values in enumerate(structure.coordinates.T)}
        return pd.DataFrame(
            {
                "genotype": self.panel.genotypes,
                "group": structure.groups + 1,
                "value": self.panel.values,
                "corrected_value": self.panel.target,
                **axes,
            }
        )

    def linkage_groups(self) -> pd.DataFrame:
        """The groups with a marker in the union set. A group's importance is its members' sum."""
        groups = self.markers.groupby("linkage_group", sort=False).agg(
            markers=("marker", "size"),
            gini=("gini", "sum"),
            shap=("shap", "sum"),
            cross=("cross", "any"),
            union=("union", "any"),
            stability=("group_stability", "first"),
        )
        return groups[groups.pop("union")].sort_values("gini", ascending=False).reset_index()


def study_markers(
    data: Dataset, trait: str, settings: SelectionSettings, executor: Executor
) -> MarkerStudy:
    assert data.markers is not None
    panel = Panel.of(data, trait, settings)
    trials = _tune(panel, settings, executor)
    best = trials[list(FOREST_SPACE)].head(1).to_dict("records")
    shape = ForestShape(trees=settings.trees, **(best[0] if best else {}))
    pieces = range(1 + settings.resamples)
    selected, *again = executor.map(_select, (panel, shape, settings), pieces, name="selections")
    table = _all_markers(data.markers, panel, _with_stability(data.markers, panel, selected, again))
    return MarkerStudy(trait, panel, shape, trials, table)


def _tune(panel: Panel, settings: SelectionSettings, executor: Executor) -> pd.DataFrame:
    columns = ["unexplained_share", "folds", *FOREST_SPACE]
    if not settings.search:
        return pd.DataFrame(columns=columns)
    parts = deal(np.arange(len(panel.target)), TUNING_FOLDS, np.random.default_rng(settings.seed))
    holdouts = parts == np.arange(TUNING_FOLDS)[:, None]
    folds = [
        (panel.corrected(panel.usable[strongest(sizes, settings.candidates)]), holdout)
        for sizes, holdout in zip(
            panel.associations(panel.target * ~holdouts), holdouts, strict=True
        )
    ]
    trials = executor.search(
        _unexplained_share,
        (folds, panel.target, settings.seed),
        FOREST_SPACE,
        trials=settings.search,
        seed=settings.seed,
        name="forest",
    )
    return pd.DataFrame(
        [[t.losses[-1], len(t.losses), *map(t.choices.get, FOREST_SPACE)] for t in trials],
        columns=columns,
    )


def _unexplained_share(
    shared: tuple[list[_TuningFold], NDArray[np.float32], int], choices: dict[str, Choice]
) -> Iterator[float]:
    folds, target, seed = shared
    shape = ForestShape.model_validate({"trees": TUNING_TREES, **choices})
    left = total = 1e-12
    for features, holdout in folds:
        forest = grow_forest(features[~holdout], target[~holdout], shape, seed)
        errors = forest.predict(features[holdout], num_threads=1) - target[holdout]
        left += float(errors @ errors)
        total += float(target[holdout] @ target[holdout])
        yield left / total


def _select(shared: tuple[Panel, ForestShape, SelectionSettings], number: int) -> pd.DataFrame:
    """Number 0 is the selection itself, and the others repeat it on some of the genotypes."""
    panel, shape, settings = shared
    if number == 0:
        return select_markers(
            panel,
            shape,
            most_candidates=settings.candidates,
            rounds=settings.rounds,
            seed=settings.seed,
        )
    order = np.random.default_rng([settings.seed, number]).permutation(len(panel.target))
    rows = order[: round(RESAMPLE_SHARE * len(order))]
    return select_quickly(panel.subset(rows), settings.seed + number)


def _with_stability(
    markers: Markers, panel: Panel, selected: pd.DataFrame, again: list[pd.DataFrame]
) -> pd.DataFrame:
    ranked = selected.index.to_numpy()
    leads = markers.names[ranked[linkage_leads(panel, ranked)]]
    unions = [table.index[table["union"]] for table in again]
    chosen = pd.DataFrame(dict(enumerate(map(selected.index.isin, unions))), index=ranked)
    return selected.assign(
        linkage_group=leads.to_numpy(),
        stability=chosen.mean(axis="columns").astype(float),
        group_stability=chosen.groupby(leads).transform("any").mean(axis="columns").astype(float),
    )


def _all_markers(markers: Markers, panel: Panel, selected: pd.DataFrame) -> pd.DataFrame:
    """Candidates in their order, then those that no forest saw, then those filtered out."""
    everything = pd.RangeIndex(len(markers.names))
    status = np.select(
        [everything.isin(selected.index), everything.isin(panel.usable)],
        ["candidate", "screened out"],
        "filtered out",
    )
    table = pd.concat(
        [
            pd.DataFrame({"marker": markers.names}),
            None if markers.positions is None else markers.positions.reset_index(drop=True),
            selected.drop(columns=FLAGS).reindex(everything),
            panel.quality[["missing_share", "minor_allele_frequency"]].assign(status=status),
        ],
        axis="columns",
    )
    importances = ["gini", "shap", "boruta"]
    table[importances] = table[importances].fillna(0.0)
    place = table.columns.get_loc("linkage_group")
    for flag in reversed(FLAGS):
        table.insert(place, flag, selected[flag].reindex(everything, fill_value=False))
    others = [everything[status == name] for name in ("screened out", "filtered out")]
    return table.loc[selected.index.append(others)].reset_index(drop=True)
