"""The forms in which people save a table."""

import csv
import datetime
import io
from dataclasses import dataclass

import openpyxl

from roomread.tasks import Config, registry
from roomread.tasks.predictions import PredictionsFile


class Seconds(float):
    """A time, which a form may write as a clock value."""


class Id(str):
    """Digits, which a spreadsheet takes for a number."""


@dataclass
class Form:
    delimiter: str = ","
    encoding: str = "utf-8"
    end: str = "\n"
    above: tuple = ()
    has_gaps: bool = False
    header: object = str
    decimal: str = "."
    clock: bool = False
    id: object = str
    suffix: str = ".csv"

    @property
    def words(self):
        return "Emoção, größer" if self.encoding == "cp1252" else "他很高兴, café"

    def cell(self, value):
        is_sheet = self.suffix == ".xlsx"
        if isinstance(value, Id):
            return self.id(value)
        if isinstance(value, Seconds) and self.clock:
            if is_sheet:
                return (datetime.datetime.min + datetime.timedelta(seconds=value)).time()
            return f"{value // 60:.0f}:{value % 60:04.1f}".replace(".", self.decimal)
        if isinstance(value, float):
            return float(value) if is_sheet else str(float(value)).replace(".", self.decimal)
        return value

    def write(self, path, rows):
        header, *body = rows
        cell_rows = [list(map(self.header, header))]
        cell_rows += [list(map(self.cell, row)) for row in body]
        lines = []
        for row in cell_rows:
            lines.append(row)
            if self.has_gaps:
                lines += [[], [""] * len(header)]
        path = path.with_suffix(self.suffix)
        if self.suffix == ".xlsx":
            return self.write_workbook(path, lines)
        text = io.StringIO()
        text.writelines(f"{title}\n" for title in self.above)
        csv.writer(text, delimiter=self.delimiter, lineterminator="\n").writerows(lines)
        return self.write_text(path, text.getvalue())

    def write_workbook(self, path, rows):
        book = openpyxl.Workbook()
        book.active.append(["Notes on the study"])
        sheet = book.create_sheet("Data")
        for title in self.above:
            sheet.append([title])
        for row in rows:
            sheet.append(row)
        book.save(path)
        return path

    def write_text(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.replace("\n", self.end).encode(self.encoding))
        return path


def predictions(task, path, rows):
    file = PredictionsFile(path, rows, [], None)
    return list(registry.all_tasks()[task].read_predictions(file, Config(imported=True, templates={task: ""})))


def write_study(form, folder):
    """The utterances keep the dialogue's name, 007, which the other tables may have lost."""
    header = ("dialogue", "utterance", "speaker", "text", "start", "end")
    lines = [("007", Id("1"), "Ann", form.words, Seconds(1.5), Seconds(65.5)), ("007", Id("2"), "Bob", "No.", "", "")]
    form.write(folder / "utterances", [header, *lines])
    form.write(folder / "labels", [("label", "group"), ("sérénité", "low"), ("anger", "high")])


CHOSEN = [("1", "sérénité", 0.5), ("1", "anger", 1.5), ("2", "anger", 1.0)]

RATINGS = {
    "long": [
        ("dialogue", "utterance", "task", "rater", "emotion", "weight"),
        *((Id("007"), Id("2"), "recognition", Id(rater), emotion, weight) for rater, emotion, weight in CHOSEN),
    ],
    "weights": [
        ("dialogue", "utterance", "rater", "sérénité", "anger"),
        (Id("007"), Id("2"), Id("1"), 0.5, 1.5),
        (Id("007"), Id("2"), Id("2"), "", 1.0),
    ],
    "survey": [("participant", "007-2 sérénité", "007-2 anger"), (Id("1"), 0.5, 1.5), (Id("2"), 0.0, 1.0)],
}

SUBTITLES = {
    "srt": "1\n00:00:01,500 --> 00:01:05,500\n{}\n\n2\n00:01:06,000 --> 00:01:07,000\n42\n",
    "srt in seconds, under a title": "Film, reel 2\n\n1\n1.5 --> 65,5\n{}\n\n\n\n2\n66 --> 67\n42\n",
    "srt, spaced": "1\n\n00:00:01,500 --> 00:01:05,500\n\n{}\n\n\n\n2\n\n00:01:06,000 --> 00:01:07,000\n\n42\n",
    "vtt": "WEBVTT\n\n00:01.500 --> 01:05.500\n{}\n\n01:06.000 --> 01:07.000\n42\n",
    "ass": "[EVENTS]\nFormat: START, End, Text\n\nDialogue: 0:00:01.50,0:01:05.50,{}\nDialogue: 0:01:06,0:01:07,42\n",
}
