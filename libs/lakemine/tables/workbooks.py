"""Spreadsheets as rows of text, which then take the same way as a CSV file's."""

import datetime
import io
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lakemine.errors import DataError, first_line
from lakemine.tables.columns import match_column
from lakemine.tables.limits import MOST_WORKBOOK_BYTES, check_columns
from lakemine.tables.options import ReadOptions

_ROWS_SEARCHED = 20


def sheet_rows(content: bytes, options: ReadOptions, name: str) -> list[list[str]]:
    """Of the sheet that was named, or else the one that has the job's columns, or any cells."""
    try:
        _check_size(content, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [
            book.get_sheet_by_name(title, load_merged_cells=False)
            for title in _titles(book, options.sheet, name)
        ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"{name} cannot be read as a workbook: {first_line(error)}") from error
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise DataError(f"The input {name} is empty.")
    fitting = [sheet for sheet in sheets if _has_columns(sheet, options)] or sheets
    if len(fitting) > 1:
        listed = ", ".join(f"'{sheet.name}'" for sheet in fitting)
        raise DataError(
            f"{name} has the sheets {listed}. Choose --input's with --sheet, or keep one."
        )
    check_columns(fitting[0].width, name)
    rows = ([_text_of(cell, options.decimal) for cell in row] for row in fitting[0].to_python())
    return [row for row in rows if any(row)]


def _check_size(content: bytes, name: str) -> None:
    if zipfile.is_zipfile(io.BytesIO(content)):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(part.file_size for part in parts) > MOST_WORKBOOK_BYTES:
            raise DataError(
                f"{name} unpacks to over {MOST_WORKBOOK_BYTES >> 20} MB, which is the limit for a "
                "workbook. Save it as CSV."
            )


def _titles(book: CalamineWorkbook, wanted: str | None, name: str) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    titles = [sheet.name for sheet in sheets]
    if (found := match_column(titles, wanted)) is None:
        raise DataError(f"{name} has no sheet '{wanted}'. Its sheets are: {', '.join(titles)}.")
    return [found]


def _has_columns(sheet: Any, options: ReadOptions) -> bool:
    rows = [list(map(_text_of, row)) for row in sheet.to_python(nrows=_ROWS_SEARCHED)]
    return any(all(match_column(row, name) for name in options.columns) for row in rows)


def _text_of(cell: Any, decimal: str | None = None) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        # Excel shows 15 digits of a fraction. A whole number may be an id, and keeps all of them.
        text = f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e19 else f"{cell:.15g}"
        return text.replace(".", ",") if decimal == "comma" else text
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)
