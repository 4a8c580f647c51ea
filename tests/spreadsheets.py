from pathlib import Path

from openpyxl import Workbook


def workbook(name, **sheets):
    """Saves each list of rows as a sheet."""
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return Path(name)
