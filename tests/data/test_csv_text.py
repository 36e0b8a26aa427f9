import io

import numpy as np
import pandas as pd

from phenoray.data.csv_text import write_csv
from phenoray.data.folder import read_dataset


def test_names_stay_text_in_a_spreadsheet_and_come_back_unchanged(tmp_path):
    names = ["=1+1", "-x", "+1", "@a", "'=b", "'t Hart", 'a,"b"', "007", "NA"]
    table = pd.DataFrame({"environment": "E", "genotype": names, "=score": -np.arange(9) / 7})

    write_csv(table, tmp_path / "trials.csv")

    seen = pd.read_csv(tmp_path / "trials.csv", keep_default_na=False)
    assert not seen["genotype"].str.match("[=+@-]").any()
    assert seen["'=score"].dtype == float
    pd.testing.assert_frame_equal(read_dataset(tmp_path).trials[table.columns], table)


def test_chunks_make_one_table():
    table = pd.DataFrame(
        {
            "name": pd.Categorical(["a", None]),
            "value": np.float32([0.1, np.nan]),
            "tested": [True, False],
            "date": pd.to_datetime(["2020-05-01", None]),
        }
    )
    stream = io.BytesIO()

    for rows in (slice(0, 0), slice(0, 1), slice(1, 2)):
        write_csv(table[rows], stream, header=stream.tell() == 0)

    assert stream.getvalue() == b"name,value,tested,date\na,0.1,True,2020-05-01\n,,False,\n"
