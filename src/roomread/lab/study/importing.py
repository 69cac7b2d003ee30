"""`roomread.import_emotion`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io import KnownIds, Row, Table
from roomread.io.encodings import takes_encoding
from roomread.io.problems import Problems
from roomread.io.sheets import Sheet
from roomread.lab.study import output, screening, utterances
from roomread.lab.study.answers import SheetRatings, Vocabulary
from roomread.lab.study.inventory import WORKBOOK, Inventory
from roomread.lab.study.naming import UtteranceNames
from roomread.lab.study.ratings import StudyRatings, gathered, read_sheet
from roomread.lab.study.scripts import Script, drafted, read_scripts
from roomread.lab.study.trial_table import PARTICIPANT, check_roles
from roomread.lab.study.workbook import Workbook
from roomread.media.parts import Track
from roomread.media.tracks import FLAG, parse_track
from roomread.sources.source import FORMAT
from roomread.tasks.emotion.dialogues import BACKGROUND, DETAILS, DIALOGUE, EMOTION, UTTERANCE
from roomread.tasks.emotion.labels import LABEL_COLUMNS, Labels
from roomread.tasks.emotion.rating_scales import SCALE_COLUMNS, given_scales, read_scales, scales_in_headers


@takes_encoding
def import_emotion(
    folder: str | Path,
    *,
    out: str | Path,
    ratings: Sequence[str | Path] | None = None,
    columns: Mapping[str, str] | None = None,
    scales: Mapping[str, str] | None = None,
    exclude: str | Sequence[str] | None = None,
    tiers: str | Sequence[str] | None = None,
    asr: Any = None,
    audio_track: int | str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Turn a folder of clips or stills, their transcripts and people's ratings into an emotion dataset.

    Returns how the files were read, with the participants and their agreement. If speakers or a survey's columns are
    unclear, no dataset is written: `complete` is False, and `workbook` names a file to fill in before calling again.

    Args:
        folder: The study's files.
        out: The dataset's folder.
        ratings: Files of ratings to use in place of those in the folder.
        columns: The header for each role, such as `{"emotion": "response"}`.
        scales: Each rating scale's ends, such as `{"valence": "1:9"}`.
        exclude: Participants to leave out, each as `ID` or `ID=REASON`.
        tiers: The tiers of an ELAN or Praat file that hold speech.
        asr: A Whisper model, which drafts the lines of videos that have no transcript.
        audio_track: What `asr` hears of a video with several sound tracks: `mix`, or the number of one.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Example:
        roomread.import_emotion("my-study", out="my-dataset", exclude=["P07=failed both attention checks"])
    """
    folder, out = Path(folder).expanduser(), Path(out).expanduser()
    track = parse_track(audio_track, FLAG)
    if track and asr is None:
        raise InputError("--audio-track has no effect without --asr. Leave it out.")
    output.check_destination(folder, out)
    inventory = Inventory.of(folder, out, [Path(path).expanduser() for path in listed(ratings)])
    check_roles(columns or {}, inventory.rating_sheets or inventory.sheets)
    study = _Import(inventory, Workbook.at(folder / WORKBOOK), columns or {}, listed(tiers, ","), asr, track)
    return study.to(out, scales or {}, [str(each) for each in listed(exclude)])


def listed(given: Any, separator: str | None = None) -> list[Any]:
    """An argument that may be one value or several."""
    if isinstance(given, str) and separator:
        return [each.strip() for each in given.split(separator) if each.strip()]
    return [given] if isinstance(given, str | Path) else list(given or ())


@dataclass
class _Import:
    inventory: Inventory
    workbook: Workbook
    columns: Mapping[str, str]
    tiers: Sequence[str]
    asr: Any
    track: Track
    problems: Problems = field(default_factory=Problems)
    #: How each file was read.
    understood: list[dict[str, Any]] = field(default_factory=list)
    _used: set[int] = field(default_factory=set)

    def to(self, out: Path, scales: Mapping[str, str], exclude: Sequence[str]) -> dict[str, Any]:
        words, remarks = Vocabulary(self._labels(), self._scales() | given_scales(scales)), self.inventory.remarks
        rows, dialogues = self._utterance_rows(words)
        spoken, files = utterances.with_media(self._with_background(rows), self.inventory, self.problems)
        read = self._ratings(UtteranceNames(spoken, dialogues), words)
        waiting = {sheet: count for sheet, count in self.workbook.open_rows.items() if count}
        # Until every speaker is known the utterances have no numbers, so ratings cannot be checked against them.
        is_numbered = not waiting.keys() & {"speakers", "lines"}
        study = gathered(read, spoken, words, self.problems, remarks) if is_numbered else StudyRatings()
        self.problems.raise_any()
        report = {"format": FORMAT, "complete": not waiting, "files": self.understood, "notes": remarks}
        if waiting:
            self.workbook.write()
            return {**report, "workbook": str(self.workbook.path), "to_complete": waiting}
        read.clear()  # A large study's answers take more memory than all that follows.
        people = self._screened(study, exclude)
        study = study.without({each["participant"] for each in people if each["excluded"]})
        remarks += output.readmitted(out, {each["participant"] for each in people if not each["excluded"]})
        output.write_emotions(out, spoken, study, words.labels, people, files)
        return {
            **report,
            "out": str(out),
            **output.summary(spoken, study, words.labels, remarks),
            "participants": people,
        }

    def _note(self, source: Sheet | Path, meaning: str, **more: Any) -> None:
        name = self.inventory.name(source if isinstance(source, Path) else source.path)
        title = f" [{source.title}]" if isinstance(source, Sheet) and source.title else ""
        self._used.add(id(source))
        self.understood.append({"file": name + title, "read_as": meaning, **more})

    def _unused(self) -> list[Sheet]:
        return [sheet for sheet in self.inventory.sheets if id(sheet) not in self._used]

    def _named(self, *names: str) -> list[Sheet]:
        return [s for s in self.inventory.sheets if {s.path.stem.casefold(), s.title.casefold()} & set(names)]

    def _labels(self) -> Labels:
        if not (named := self._named("labels", "标签")):
            return Labels.read(None)
        sheet = next((each for each in named if each.table(LABEL_COLUMNS)), named[0])
        if not (table := sheet.require(LABEL_COLUMNS)).rows:
            raise InputError(f"{sheet.name}: there is a header but no labels. List two or more, or remove it.")
        labels = Labels.read(table)
        self._note(sheet, f"{len(labels.names)} labels")
        return labels

    def _scales(self) -> dict[str, Any]:
        for sheet in self._named("scales"):
            if table := sheet.table(SCALE_COLUMNS):
                self._note(sheet, f"{len(table.rows)} scales")
                return read_scales(table)
        headers = (
            sheet.lines[0][1]
            for sheet in (*self.inventory.sheets, *(self.inventory.rating_sheets or ()))
            if sheet.lines
        )
        return scales_in_headers(cell for row in headers if "saved_at" in row for cell in row if cell)

    def _utterance_rows(self, words: Vocabulary) -> tuple[list[Row], list[str]]:
        """The rows of the dialogues whose speakers are all known, and the names of all dialogues."""
        inventory = self.inventory
        has_scripts = bool(inventory.subtitles or inventory.annotations or inventory.exports)
        if rows := self._rows_of_tables(words, has_scripts):
            if self.asr is not None or self.tiers:
                raise InputError("A table gives the utterances, so --asr and --tiers have no effect. Leave them out.")
            if has_scripts:
                inventory.remarks.append("The table gives the utterances, so the subtitles are not used.")
            return rows, list(dict.fromkeys(row.get("dialogue") for row in rows))
        scripts = read_scripts(inventory, self.problems, self.tiers)
        from_files = {script.dialogue for script in scripts}
        dialogues = []
        for script in [*scripts, *self._drafts(scripts)]:
            dialogues.append(script.dialogue)
            is_from_file = script.dialogue in from_files
            with self.problems.noted():
                script = self.workbook.with_speakers(script) if is_from_file else script
                own = list(utterances.rows_of_script(script)) if all(cue.speaker for cue in script.cues) else []
                rows += own
                meaning = f"{len(script.cues)} {'cues' if is_from_file else 'lines'}" + (
                    f", in {len(own)} utterances" if own else ""
                )
                self._note(script.path, meaning + (f", from the {script.tiers}" if script.tiers else ""))
        if not dialogues:
            self.problems.raise_any()
            raise InputError(
                f"{inventory.folder}: found no utterances. Add subtitles (SRT, WebVTT or ASS) or ELAN or Praat files "
                "named as their videos are, or a table with the columns dialogue, speaker and text. To draft the lines "
                "from the videos' sound, give --asr openai/whisper-small."
            )
        return rows, dialogues

    def _rows_of_tables(self, words: Vocabulary, has_scripts: bool) -> list[Row]:
        def has_ratings(table: Table) -> bool:
            headers = table.rows[0].others if table.rows else ()
            return any(words.holds_emotions([row.others[name] or "" for row in table]) for name in headers)

        rows: list[Row] = []
        tables = [(sheet, table) for sheet in self._unused() if (table := sheet.table(utterances.TABLE_COLUMNS))]
        # A sheet of ratings may repeat each utterance's speaker and text.
        plain = [(sheet, table) for sheet, table in tables if not ("utterance" in table.columns and has_ratings(table))]
        for sheet, table in plain or ([] if has_scripts else tables):
            name = sheet.title if len(tables) > 1 and sheet.title else sheet.path.stem
            own = utterances.rows_of_table(table, name)
            own = own if plain else list({(row.get("dialogue"), row.get("utterance")): row for row in own}.values())
            rows += own
            taken = {ours: [theirs] for ours, theirs in table.headers.items()}
            self._note(sheet, f"{len(own)} utterances", taken=taken, left=list(own[0].others) if own else [])
            self._used -= set() if plain else {id(sheet)}
        return rows

    def _drafts(self, scripts: Sequence[Script]) -> list[Script]:
        """The lines of videos without subtitles.

        `--asr` drafts them into the workbook, from which they are then read.
        """
        known = {script.dialogue for script in scripts}
        bare = [video for video in self.inventory.videos if video.stem not in known]
        if self.asr is not None:
            if not bare:
                raise InputError("--asr has no effect, since no video is without its lines. Leave it out.")
            new = [video for video in bare if video.stem not in self.workbook.drafted]
            if new:
                for script in drafted(new, self.asr, self.track):
                    if not script.cues:
                        self.inventory.remarks.append(f"No speech was heard in {self.inventory.name(script.path)}.")
                    self.workbook.add_draft(script)
        return [script for script in self.workbook.drafts(self.problems) if script.dialogue not in known]

    def _with_background(self, rows: list[Row]) -> list[Row]:
        layout = (DIALOGUE, *(column for column in DETAILS if column.name in BACKGROUND))
        for sheet in self._unused():
            table = None if sheet.has((UTTERANCE,), (EMOTION,), (PARTICIPANT,)) else sheet.table(layout)
            if table and len(table.columns) > 1:
                taken = {ours: [theirs] for ours, theirs in table.headers.items()}
                left = list(table.rows[0].others) if table.rows else []
                self._note(sheet, "what is known of each dialogue", taken=taken, left=left)
                given = {}
                names = KnownIds(row.get("dialogue") for row in rows)
                for row in (row for row in table if row.get("dialogue")):
                    with self.problems.noted():
                        given[row.id_among("dialogue", names)] = {k: v for k in BACKGROUND if (v := row.get(k))}
                rows = [replace(row, cells={**row.cells, **given.get(row.get("dialogue"), {})}) for row in rows]
        return rows

    def _ratings(self, names: UtteranceNames, words: Vocabulary) -> list[SheetRatings]:
        found: list[SheetRatings] = []
        named = self.inventory.rating_sheets
        unread = {sheet.path for sheet in named or ()}
        for sheet in named or self._unused():
            with self.problems.noted():
                if read := read_sheet(sheet, names, words, self.columns, self.workbook):
                    found.append(read)
                elif not any(each["file"] == self.inventory.name(sheet.path) for each in self.understood):
                    self._note(sheet, "nothing: it has no columns of utterances or of known emotions")
                if not read:
                    continue
            unread.discard(sheet.path)
        for path in sorted(unread):
            self.problems.add(
                InputError(
                    f"{path}: found no ratings. It needs columns for the utterance and the emotion, or a column "
                    "of emotions for each question. If your emotions are not the study's 16, list them in labels.csv."
                )
            )
        has_people = any(read.participants for read in found) and not named
        for read in found:
            if has_people and read.may_be_intended:
                self._note(read.sheet, "no ratings: it has no rater, so its emotions are taken for the intended ones")
            else:
                self._note(read.sheet, f"ratings, {read.shape}", taken=read.taken, left=read.left)
        return [read for read in found if not (has_people and read.may_be_intended)]

    def _screened(self, study: StudyRatings, exclude: Sequence[str]) -> list[dict[str, Any]]:
        people = screening.screen(study.participants, study.emotions, study.on_scales)
        flags = {each["participant"]: each["flags"] for each in people}
        reasons = screening.exclusions(exclude, self.workbook.exclusions, study.participants, flags)
        if people and len(reasons) == len(people):
            raise InputError(f"All {len(people)} participants are excluded, so no ratings are left. Keep some.")
        remarks = self.inventory.remarks
        if kept := [name for name, own in flags.items() if own and name not in reasons]:
            remarks.append(
                f"{len(kept)} participants are flagged, and their ratings are kept. To leave someone out, give "
                f"--exclude {kept[0]} (or --exclude flagged), or fill in `exclude` in {self.workbook.path}."
            )
        try:
            self.workbook.list_participants(people)
        except InputError as error:  # The dataset does not need the workbook.
            remarks.append(str(error))
        return [{**each, "excluded": reasons.get(each["participant"], "")} for each in people]
