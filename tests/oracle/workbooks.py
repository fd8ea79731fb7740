"""Writes the workbooks in tests/expected whose writers the tests do not depend on.

pip install odfpy xlwt pyxlsbwriter msoffcrypto-tool openpyxl
python tests/oracle/workbooks.py
"""

import io
from datetime import date
from pathlib import Path

import openpyxl
import xlwt
from msoffcrypto.format.ooxml import OOXMLFile
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P
from pyxlsbwriter import XlsbWriter

EXPECTED = Path(__file__).parent.parent / "expected"
HEADER = ["y", "plot", "day"]
# Where the writer can, each plot's name is merged down over its two rows.
ROWS = [
    [3.5, "north", date(2024, 1, 13)],
    [4.25, "north", date(2024, 2, 1)],
    [6.0, "south", date(2024, 2, 20)],
    [5.5, "south", date(2024, 3, 9)],
]


def text_cell(text, **more):
    cell = TableCell(valuetype="string", **more)
    cell.addElement(P(text=text))
    return cell


def write_ods():
    book, sheet = OpenDocumentSpreadsheet(), Table(name="yields")
    lines = [[TableCell()], [text_cell(name) for name in HEADER]]
    for i, (y, plot, day) in enumerate(ROWS):
        label = CoveredTableCell() if i % 2 else text_cell(plot, numberrowsspanned=2)
        dated = TableCell(valuetype="date", datevalue=day.isoformat())
        lines.append([TableCell(valuetype="float", value=y), label, dated])
    for i, cells in enumerate(lines):
        row = TableRow(numberrowsrepeated=1 if i else 3)
        for cell in cells:
            row.addElement(cell)
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save(EXPECTED / "yields.ods")


def write_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("yields")
    for j, name in enumerate(HEADER):
        sheet.write(0, j, name)
    for i, (y, plot, day) in enumerate(ROWS, 1):
        sheet.write(i, 0, y)
        sheet.write(i, 2, day, xlwt.easyxf(num_format_str="YYYY-MM-DD"))
        if i % 2:
            sheet.write_merge(i, i + 1, 1, 1, plot)
    book.save(EXPECTED / "yields.xls")


def write_xlsb():
    with XlsbWriter(str(EXPECTED / "yields.xlsb")) as writer:
        writer.add_sheet("yields")
        writer.write_sheet([HEADER, *ROWS])


def write_locked():
    book, plain = openpyxl.Workbook(), io.BytesIO()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.save(plain)
    with (EXPECTED / "locked.xlsx").open("wb") as file:
        OOXMLFile(plain).encrypt("open sesame", file)


if __name__ == "__main__":
    write_ods()
    write_xls()
    write_xlsb()
    write_locked()
