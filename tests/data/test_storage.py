from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pytest

from phenoray.data.folder import dataset_from_frames, read_dataset
from phenoray.data.storage import load_dataset, save_dataset


def assert_same(actual, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    elif isinstance(expected, pd.Index):
        pd.testing.assert_index_equal(actual, expected)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif is_dataclass(expected):
        for field in fields(expected):
            assert_same(getattr(actual, field.name), getattr(expected, field.name))
    else:
        assert actual == expected


@pytest.mark.parametrize("name", ["sorghum-growth-mali", "mungbean-flowering"])
def test_real_data_comes_back_exactly(shared_data, tmp_path, name):
    data = read_dataset(shared_data / name)

    save_dataset(data, tmp_path)

    assert_same(load_dataset(tmp_path), data)


def test_settings_and_parents_come_back_exactly(tmp_path):
    data = dataset_from_frames(
        pd.DataFrame({"environment": ["1"], "female": "NA", "male": "007", "score": -0.1}),
        parents=pd.DataFrame({"line": ["NA", "007"], "role": ["A", "R"]}),
        settings={"products": {"grain": {"part": "grain"}}, "aliases": {"lines": {"7": "007"}}},
        crop="maize",
    )

    save_dataset(data, tmp_path)

    assert_same(load_dataset(tmp_path), data)
    assert {path.suffix for path in tmp_path.iterdir()} == {".parquet", ".json"}
