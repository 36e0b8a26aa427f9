import pandas as pd
import pytest

from phenoray.errors import InputError
from phenoray.selection.grid_means import grid_means

WEIGHTS = pd.Series({"wet": 0.25, "dry": 0.75})


@pytest.fixture
def grid(tmp_path):
    """Each genotype's rows lie in two files, whose dictionaries differ."""
    files = [
        [
            ("wet", "A", "yield", 8.0, ""),
            ("dry", "B", "yield", 1.0, ""),
            ("wet", "A", "oil", 9, ""),
        ],
        [("wet", "B", "yield", 5.0, ""), ("dry", "A", "yield", 4.0, "fallback")],
    ]
    for number, rows in enumerate(files):
        part = pd.DataFrame(rows, columns=["environment", "genotype", "trait", "predicted", "flag"])
        part = part.assign(lower=part["predicted"] - 1, upper=part["predicted"] + 2)
        part.to_parquet(tmp_path / f"part-{number}.parquet")
    return tmp_path


def test_weighted_means_and_the_gravest_flag(grid):
    means = grid_means(grid, ["genotype"], WEIGHTS, {"yield"})

    columns = ["genotype", "predicted", "lower", "upper", "flag"]
    assert means[columns].to_numpy().tolist() == [["A", 5, 4, 7, "fallback"], ["B", 2, 1, 4, ""]]


def test_a_grid_with_a_part_missing_is_refused(grid):
    (grid / "part-1.parquet").unlink()
    with pytest.raises(InputError, match="do not cover each environment"):
        grid_means(grid, ["genotype"], WEIGHTS, {"yield"})


def test_a_grid_with_a_part_cut_short_is_refused(grid):
    part = grid / "part-1.parquet"
    part.write_bytes(part.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        grid_means(grid, ["genotype"], WEIGHTS, {"yield"})
