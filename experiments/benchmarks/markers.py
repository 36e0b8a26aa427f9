"""Time marker selection on simulated panels.

peers          300 x 8,000: beside scikit-learn, BorutaPy and shap, with the same trees and rounds
write N M DIR  a data folder of N lines and M markers, to time `phenoray markers` on
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from phenoray.data.dataset import Markers
from phenoray.data.folder import dataset_from_frames
from phenoray.genetics.forests import ForestShape
from phenoray.genetics.panel import Panel
from phenoray.genetics.selection import RANKING_TREE_FACTOR, select_markers
from phenoray.genetics.settings import SelectionSettings

TRAIT, GROUPS, CAUSES = "flowering_days", 5, 5
SHAPE, ROUNDS = ForestShape(trees=50), 20


def simulated(lines: int, count: int) -> tuple[pd.DataFrame, Markers]:
    """Inbred lines in five subpopulations. The first five markers are causal."""
    random = np.random.default_rng(0)
    ancestral = random.uniform(0.2, 0.8, count)
    frequency = random.beta(8 * ancestral, 8 * (1 - ancestral), (GROUPS, count))
    frequency[:, :CAUSES] = 0.5
    group = np.arange(lines) % GROUPS
    dosage = np.stack([(random.random(count) < frequency[g]) * np.int8(2) for g in group])
    value = 50 + 3 * group + 1.5 * dosage[:, :CAUSES].sum(axis=1) + random.normal(0, 3, lines)
    names = pd.Index([f"L{number}" for number in range(lines)])
    trials = pd.DataFrame({"environment": "E", "genotype": names, TRAIT: value})
    return trials, Markers(names, pd.Index([f"M{number}" for number in range(count)]), dosage)


def plain(panel: Panel) -> np.ndarray:
    """The markers that BorutaPy confirms, after Gini and SHAP as people usually get them."""
    import shap
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestRegressor

    def forest(trees: int) -> RandomForestRegressor:
        return RandomForestRegressor(
            trees,
            max_depth=SHAPE.depth,
            min_samples_leaf=SHAPE.least_leaf,
            max_features=SHAPE.column_share,
            random_state=0,
        )

    features = panel.corrected(panel.usable)
    ranking = forest(RANKING_TREE_FACTOR * SHAPE.trees).fit(features, panel.target)
    gini, values = ranking.feature_importances_, shap.TreeExplainer(ranking).shap_values(features)
    assert len(gini) == values.shape[1]
    # BorutaPy counts its rounds from 1 and stops short of `max_iter`.
    boruta = BorutaPy(forest(1), n_estimators=SHAPE.trees, max_iter=ROUNDS + 1, random_state=0)
    return panel.usable[boruta.fit(features, panel.target).support_]


def ours(panel: Panel, candidates: int) -> np.ndarray:
    table = select_markers(panel, SHAPE, most_candidates=candidates, rounds=ROUNDS, seed=0)
    return table.index[table["by_boruta"]].to_numpy()


def peers() -> None:
    import boruta  # noqa: F401  (imports are not timed)
    import shap  # noqa: F401

    trials, markers = simulated(300, 8000)
    settings = SelectionSettings()
    panel = Panel.of(replace(dataset_from_frames(trials), markers=markers), TRAIT, settings)
    for name, select in {
        "phenoray, all markers": lambda: ours(panel, len(panel.usable)),
        f"phenoray, {settings.candidates} candidates": lambda: ours(panel, settings.candidates),
        "scikit-learn, BorutaPy and shap": lambda: plain(panel),
    }.items():
        start = time.process_time()
        confirmed = select()
        print(
            f"{name}: {time.process_time() - start:.1f} s of CPU; confirmed "
            f"{(confirmed < CAUSES).sum()} of {CAUSES} causes and "
            f"{(confirmed >= CAUSES).sum()} others",
            flush=True,
        )


def write(lines: int, count: int, folder: Path) -> None:
    trials, markers = simulated(lines, count)
    folder.mkdir(parents=True)
    trials.to_csv(folder / "trials.csv", index=False)
    (folder / "data.yaml").write_text("simulated: true\n")
    row = np.full((count, 2), ord(","), dtype=np.uint8)
    with (folder / "markers.csv").open("wb") as file:
        file.write(",".join(["genotype", *markers.names]).encode())
        for name, calls in zip(markers.lines, markers.dosage, strict=True):
            row[:, 1] = calls + ord("0")
            file.write(f"\n{name}".encode() + row.tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    commands.add_parser("peers").set_defaults(run=peers)
    writer = commands.add_parser("write")
    for name, kind in {"lines": int, "count": int, "folder": Path}.items():
        writer.add_argument(name, type=kind)
    writer.set_defaults(run=write)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
