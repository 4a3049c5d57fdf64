"""Reading a spreadsheet's rows as its user sees them."""

import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ewasmi.errors import InputError, listing, suggestion
from ewasmi.io.cells import UNSAVED, cell_text
from ewasmi.io.text import HEAD_LINES, Row, find_header, readable

type Cell = tuple[int, int]
"""A row and a column, from 0."""


def sheet_rows(path: Path, wanted: str | None = None) -> tuple[list[Row], str]:
    """Return the rows and the name of the wanted sheet, or else of the longest visible one.

    Stop if no sheet is named and several have mostly the same columns.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    errors = CalamineError, OSError, zipfile.BadZipFile, ElementTree.ParseError, KeyError
    with readable(path, "a workbook", *errors), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{path} has no sheet {wanted!r}. {suggestion(wanted, book.sheet_names)}")
        shown = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
        visible = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
        unsaved = _unsaved_formulas(path) if zipfile.is_zipfile(path) else {}
        sheets = {
            name: rows
            for name in (visible if wanted is None else [wanted])
            if (rows := _rows(*_sheet(book, name, path), unsaved.get(name, []), path))
        }
    if not sheets:
        return [], ""
    names = {
        name: set(find_header(rows[:HEAD_LINES], str(path)).names) - {""} for name, rows in sheets.items()
    }
    longest = max(sheets, key=lambda name: (len(names[name]) > 1, len(sheets[name])))
    alike = [name for name in sheets if 2 * len(names[name] & names[longest]) > len(names[longest])]
    if len(alike) > 1:
        raise InputError(f"{path}: the sheets {listing(alike)} have the same columns. Save one on its own.")
    return sheets[longest], longest


def _rows(sheet: Any, merged: list[tuple[Cell, Cell]], unsaved: list[Cell], path: Path) -> list[Row]:
    """Return the sheet's non-empty rows, with a merged cell's value repeated in the cells that it covers."""
    grid = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    height = max([len(grid), *(row + 1 for row, _ in unsaved)])
    width = max([*map(len, grid[:1]), *(column + 1 for _, column in unsaved)], default=0)
    grid = [row + [""] * (width - len(row)) for row in grid + [[]] * (height - len(grid))]
    for row, column in unsaved:
        grid[row][column] = UNSAVED

    def filled() -> list[Row]:
        return [(number, cells) for number, cells in enumerate(grid, 1) if any(cells)]

    merged = [(start, end) for start, end in merged if start[0] < height and start[1] < width]
    for (top, left), (bottom, _) in merged:
        for cells in grid[top : bottom + 1]:
            cells[left] = grid[top][left]
    # A title, a heading over several columns or a footnote is not spread across.
    header = find_header(filled()[:HEAD_LINES], str(path)).line if merged and filled() else 0
    for (top, left), (bottom, right) in merged:
        for cells in grid[top : bottom + 1] if top >= header and any(grid[top][:left]) else ():
            cells[left : right + 1] = [cells[left]] * len(cells[left : right + 1])
    return filled()


def _sheet(book: Any, name: str, path: Path) -> tuple[Any, list[tuple[Cell, Cell]]]:
    """Return a sheet, and the first and the last cell of each of its merged ranges."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        with zipfile.ZipFile(path) as archive:
            if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
                raise InputError(f"{path} has cells merged across rows. Save it as .xlsx.") from None
        return book.get_sheet_by_name(name, load_merged_cells=False), []


def _unsaved_formulas(path: Path) -> dict[str, list[Cell]]:
    """Return each sheet's cells that hold a formula with no computed value. calamine shows them as empty."""
    found: dict[str, list[Cell]] = {}
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return found
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        # XlsxWriter saves 0 as each formula's value, and asks the spreadsheet to compute them.
        stand_ins = (None, "0") if book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None else (None,)
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
            content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
            if not re.search(rb"<(?:\w+:)?f[ >/]", content):
                continue
            for cell in ElementTree.fromstring(content).iterfind(".//{*}c[@r]"):
                value = cell.findtext("{*}v")
                empty_text = value == "" and cell.get("t") == "str"
                if cell.find("{*}f") is not None and (value or None) in stand_ins and not empty_text:
                    found.setdefault(sheet.attrib["name"], []).append(_place(cell.attrib["r"]))
    return found


def _place(reference: str) -> Cell:
    """Return the row and the column of a reference, from 0: `C2` is (1, 2)."""
    letters = reference.rstrip("0123456789")
    column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(reference[len(letters) :]) - 1, column - 1
