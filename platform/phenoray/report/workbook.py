"""Tables as the sheets of an Excel workbook."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import xlsxwriter

from phenoray.report.cells import column_texts, decimals_for, is_number

WIDEST_COLUMN = 110


def write_workbook(path: Path, sheets: Mapping[str, pd.DataFrame]) -> None:
    """Text is written as text, so that no name becomes a formula, a number or a date."""
    with xlsxwriter.Workbook(path) as book:
        heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#F4F7FA"})
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for place, (title, column) in enumerate(table.items()):
                texts, style = column_texts(column), {"text_wrap": True, "valign": "top"}
                if column.dtype.kind == "f":
                    style = {"num_format": f"{0:.{decimals_for(column)}f}"}
                width = min(max(map(len, [str(title), *texts])) + 3, WIDEST_COLUMN)
                sheet.set_column(place, place, width, book.add_format(style))
                sheet.write_string(0, place, str(title), heading)
                write = sheet.write_number if is_number(column) else sheet.write_string
                for row, (value, text) in enumerate(zip(column, texts, strict=True), 1):
                    if text:
                        write(row, place, value if is_number(column) else text)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(table), len(table.columns) - 1)
