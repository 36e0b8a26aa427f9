"""Excel workbooks as rows of text."""

import io
import re
import zipfile
import zlib
from pathlib import Path

from phenoray.data.files import MOST_BYTES, read_bytes, too_large
from phenoray.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
MOST_SHEET_CELLS = 50_000_000
_LATE_COLUMN = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW = re.compile(rb'<row r="(\d+)"[^>/]*>')


class Workbook:
    def __init__(self, path: Path) -> None:
        import python_calamine

        self.file = path.name
        self._errors = (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, OSError)
        content = io.BytesIO(read_bytes(path))
        try:
            if zipfile.is_zipfile(content):
                self._check_size(zipfile.ZipFile(content))
            content.seek(0)
            self._book = python_calamine.CalamineWorkbook.from_filelike(content)
        except self._errors as error:
            raise self._unreadable(error) from None
        self.sheets: list[str] = self._book.sheet_names

    def rows(self, name: str) -> list[list[object]]:
        """From the sheet's first row on. A merged cell's value goes to each row that it spans."""
        if name not in self.sheets:
            raise InputError(f"{self.file} has no sheet '{name}', only {', '.join(self.sheets)}.")
        try:
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
        except self._errors as error:
            raise self._unreadable(error) from None
        rows: list[list[object]] = sheet.to_python(skip_empty_area=False)  # type: ignore[assignment]
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        return rows

    def _unreadable(self, error: Exception) -> InputError:
        return InputError(f"{self.file} cannot be read ({error}). Save it again as a workbook.")

    def _check_size(self, archive: zipfile.ZipFile) -> None:
        if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
            raise too_large(self.file, f"it unpacks to over {MOST_BYTES >> 20:,} MiB")
        # A sheet is loaded as a full rectangle, so one stray cell far out would exhaust memory.
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                xml = archive.read(name)
                columns = max(map(_column_number, set(_LATE_COLUMN.findall(xml))), default=26)
                rows = max(map(int, _ROW.findall(xml)), default=0)
                if rows * columns > MOST_SHEET_CELLS:
                    raise too_large(
                        self.file, f"a sheet spans {rows:,} rows by {columns:,} columns"
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def cell_text(value: object) -> str:
    """A workbook holds the year 2020, or the line 4226, as a number with decimals."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
