"""What a fitted CNN rests on: over all records, by class, and for one record."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenoray.analysis.attribution import METHODS, Attributions, randomised
from phenoray.data.dataset import Dataset
from phenoray.errors import InputError
from phenoray.models.cnn.image import Pixels
from phenoray.models.cnn.model import Cnn

MOST_PER_CLASS = 200  # records, drawn at random
CHECK_RECORDS = 200


@dataclass(frozen=True)
class Explanation:
    overall: pd.DataFrame  # each of these three is an `Attributions.table`
    by_class: pd.DataFrame  # of the observed value; with `class` and `class_mean`
    of_record: pd.DataFrame
    record: pd.Series
    image: Pixels  # of that record
    # By method: how well the pixels' order survives when the weights are shuffled.
    shuffled_correlations: dict[str, float]


def find_record(
    data: Dataset, trait: str, genotype: str | None, environment: str | None
) -> pd.DataFrame:
    """The first measured record that matches, or else a pair that was never tested."""
    matches = data.trials[data.trials[trait].notna()]
    if environment is not None:
        if environment not in data.environments.table.index:
            raise InputError(f"There is no environment '{environment}' in the data.")
        matches = matches.iloc[np.argsort(matches["environment"] != environment, kind="stable")]
    if genotype is not None:
        matches = matches[matches["genotype"] == genotype]
        if matches.empty:
            raise InputError(
                f"No record of '{trait}' has the genotype '{genotype}'. A cross is 'female × male'."
            )
    record = matches.head(1)
    if environment not in (None, record["environment"].iloc[0]):
        return record.assign(environment=environment, **{trait: np.nan})
    return record


def explain(model: Cnn, data: Dataset, trait: str, record: pd.DataFrame) -> Explanation:
    records = data.trials[data.trials[trait].notna()].sample(frac=1, random_state=model.seed)
    classes = np.searchsorted(model.state[trait]["edges"], records[trait])
    drawn = records.groupby(classes).cumcount().to_numpy() < MOST_PER_CLASS
    records, classes = records[drawn], classes[drawn]
    found = Attributions.of(model, trait, records, data.environments)
    by_class = [
        found.table(classes == number - 1).assign(**{"class": number, "class_mean": mean})
        for number, mean in model.classes(trait).set_index("class")["mean"].items()
    ]
    network = randomised(model.network(trait), model.seed)
    shuffled = Attributions.of(model, trait, records[:CHECK_RECORDS], data.environments, network)
    predicted = model.predict(record, data.environments)[trait].iloc[0]
    return Explanation(
        overall=found.table(),
        by_class=pd.concat(by_class, ignore_index=True),
        of_record=Attributions.of(model, trait, record, data.environments).table(),
        record=record.assign(observed=record[trait], predicted=predicted).iloc[0],
        image=model.images(trait, record, data.environments)[:1],
        shuffled_correlations={
            name: _rank_correlation(found.by_method[name].mean(), shuffled.by_method[name].mean())
            for name in METHODS
        },
    )


def _rank_correlation(first: pd.Series, second: pd.Series) -> float:
    """A blank map keeps nothing."""
    if min(first.nunique(), second.nunique()) < 2:
        return 0.0
    return float(first.corr(second, "spearman"))
