"""A model's state on disk, as JSON, NumPy and Parquet files. Loading them runs no code."""

import json
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

STATE_FILE = "state.json"
FILE_KEY = "__file__"


def save_state(state: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True)
    numbers = count()  # keys may be users' words, so they never become file names

    def write(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, pd.DataFrame):
            name = f"{next(numbers)}.parquet"
            value.to_parquet(folder / name)
        elif isinstance(value, np.ndarray):
            name = f"{next(numbers)}.npy"
            np.save(folder / name, value, allow_pickle=False)
        else:
            raise TypeError(f"A model's state cannot hold a {type(value).__name__}.")
        return {FILE_KEY: name}

    (folder / STATE_FILE).write_text(json.dumps(state, default=write), encoding="utf-8")


def load_state(folder: Path) -> dict[str, Any]:
    def read(entry: dict[str, Any]) -> object:
        if set(entry) != {FILE_KEY}:
            return entry
        path = folder / Path(entry[FILE_KEY]).name
        return pd.read_parquet(path) if path.suffix == ".parquet" else np.load(path)

    state: dict[str, Any] = json.loads((folder / STATE_FILE).read_bytes(), object_hook=read)
    return state
