"""Writing data folders for the tests of the readers."""

import pandas as pd
import xlsxwriter

from phenoray.data.folder import read_dataset


def read_files(folder, trials, yaml=None, **tables):
    for name, text in {"trials": trials, **tables}.items():
        (folder / f"{name}.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    if yaml:
        (folder / "data.yaml").write_text(yaml)
    return read_dataset(folder)


def counted(data, words):
    return sum(note.count for note in data.notes if words in note.message)


def write_workbook(path, *, title=None, **sheets):
    options = {"strings_to_formulas": False, "default_date_format": "d/m/yy"}
    with xlsxwriter.Workbook(path, options) as book:
        for name, frame in sheets.items():
            sheet = book.add_worksheet(name)
            rows = [[title], []] * bool(title) + [list(frame), *frame.astype(object).to_numpy()]
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, [None if pd.isna(cell) else cell for cell in row])
