"""A small study's transcripts and workbooks."""

import openpyxl

CUES = [("Ann", "You came!"), ("Ann", "At last."), ("Bob", "- I did."), ("Ann", "Go away.")]

EXPECTED = [("Ann", "You came! At last.", 0, 1.9), ("Bob", "- I did.", 2, 2.9), ("Ann", "Go away.", 3, 3.9)]


def srt(texts):
    return "".join(f"{n + 1}\r\n00:00:0{n},000 --> 00:00:0{n},900\r\n{text}\r\n\r\n" for n, text in enumerate(texts))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def fill_in(path, sheet, **columns):
    book = openpyxl.load_workbook(path)
    header = [cell.value for cell in book[sheet][2]]
    for name, cells in columns.items():
        for row, value in enumerate(cells, 3):
            book[sheet].cell(row, header.index(name) + 1, value)
    book.save(path)
