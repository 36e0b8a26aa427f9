"""Each genotype's predictions averaged over environments, read from the grid in a stream."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from phenoray.data.dataset import NO_NAME
from phenoray.errors import InputError
from phenoray.models.predictor import FLAGS

INTERVAL = ("predicted", "lower", "upper")
_DETAILS = {"type": NO_NAME, "type_inferred": False, "flag": FLAGS[0]}  # where a grid has none


def grid_means(grid: Path, names: list[str], weights: pd.Series, traits: set[str]) -> pd.DataFrame:
    """A row per genotype and trait: weighted means, the type and the gravest flag.

    `names` are the columns that identify a genotype. `weights` is by environment, and sums to 1;
    other environments are passed over.
    """
    text = ["environment", *names, "trait", "type", "flag"]
    form = ds.ParquetFileFormat(ds.ParquetReadOptions(dictionary_columns=text))
    try:
        files = ds.dataset(grid, format=form)
        keys = [*names, "trait", *(name for name in _DETAILS if name in files.schema.names)]
        batches = files.to_batches(
            columns=["environment", *keys, *INTERVAL],
            filter=pc.field("trait").isin(traits)
            & pc.field("environment").isin(weights.index.tolist()),
            batch_readahead=1,
            fragment_readahead=1,
        )
        parts = [_weighted_sums(batch, keys, weights) for batch in batches if len(batch)]
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"The predictions in {grid} are damaged: {error}") from None
    if not parts:
        raise InputError(f"The predictions in {grid} lack the trait. Run `phenoray predict` again.")

    sums = pa.concat_tables(parts).to_pandas()
    sums = sums.assign(**{name: blank for name, blank in _DETAILS.items() if name not in sums})
    sums["flag"] = pd.Categorical(sums["flag"], FLAGS, ordered=True)
    # Sorted by name, so that a plan does not depend on the order in which blocks were written.
    groups = sums.groupby([*names, "trait"])
    means = groups[[*INTERVAL, "weight"]].sum(skipna=False)
    means[list(_DETAILS)] = groups.agg(dict.fromkeys(_DETAILS, "first") | {"flag": "max"})
    if not np.allclose(means.pop("weight"), 1.0):
        raise InputError(f"The predictions in {grid} do not cover each environment exactly once.")
    return means.reset_index()


def _weighted_sums(batch: pa.RecordBatch, keys: list[str], weights: pd.Series) -> pa.Table:
    environments = batch["environment"]
    by_code = weights.reindex(environments.dictionary.to_pylist()).to_numpy()
    weight = by_code[environments.indices.to_numpy()]
    weighted = {name: batch[name].to_numpy(zero_copy_only=False) * weight for name in INTERVAL}
    weighted["weight"] = weight
    sums = (
        pa.table({key: batch[key] for key in keys} | weighted)
        .group_by(keys, use_threads=False)
        .aggregate([(name, "sum") for name in weighted])
    )
    return pa.table(
        {key: pc.dictionary_decode(sums[key]) for key in keys}
        | {name: sums[f"{name}_sum"] for name in weighted}
    )
