"""`roomread.import_emotion`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io.encodings import takes_encoding
from roomread.io.problems import Problems
from roomread.lab.study import arguments, output, screening
from roomread.lab.study.inventory import WORKBOOK, Inventory
from roomread.lab.study.media_files import attach_media
from roomread.lab.study.rating_files.gathering import StudyRatings, gather
from roomread.lab.study.rating_files.naming import UtteranceNames
from roomread.lab.study.rating_files.reading import RatingsReader
from roomread.lab.study.rating_files.trial_table import check_roles
from roomread.lab.study.readings import Readings
from roomread.lab.study.transcripts import ScriptOptions, TranscriptReader
from roomread.lab.study.vocabulary import read_vocabulary
from roomread.lab.study.workbook import Workbook
from roomread.media.tracks import FLAG, parse_track
from roomread.sources.source import FORMAT
from roomread.tasks.emotion.dialogues import read_utterances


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
    folder = Path(folder).expanduser()
    out = Path(out).expanduser()
    columns = columns or {}
    track = parse_track(audio_track, FLAG)
    if track and asr is None:
        raise InputError("--audio-track has no effect without --asr. Leave it out.")
    output.check_destination(folder, out)
    inventory = Inventory.of(folder, out, arguments.rating_paths(ratings))
    check_roles(columns, inventory.rating_sheets or inventory.sheets)
    workbook = Workbook(folder / WORKBOOK)
    readings = Readings(inventory)
    problems = Problems()
    vocabulary = read_vocabulary(inventory, readings, scales or {})

    script_options = ScriptOptions(arguments.tier_names(tiers), asr, track)
    transcripts = TranscriptReader(inventory, workbook, readings, problems, vocabulary, script_options).read()
    utterances = read_utterances(transcripts.rows, problems)
    media_files = attach_media(utterances, inventory, problems)

    names = UtteranceNames(utterances, transcripts.dialogues)
    sheets = RatingsReader(inventory, workbook, readings, problems, vocabulary, names, columns).read()
    if workbook.lacks_speakers:
        # Until every speaker is known the utterances have no numbers, so ratings cannot be checked against them.
        study = StudyRatings()
    else:
        study = gather(sheets, utterances, vocabulary, problems, inventory.remarks)
    del sheets  # A large study's answers take more memory than all that follows.
    problems.raise_any()

    to_complete = {title: count for title, count in workbook.open_rows.items() if count}
    report = {"format": FORMAT, "complete": not to_complete, "files": readings.files, "notes": inventory.remarks}
    if to_complete:
        workbook.write()
        return {**report, "workbook": str(workbook.path), "to_complete": to_complete}

    people = _screen(study, workbook, arguments.exclusion_texts(exclude), inventory.remarks)
    excluded = {person.participant for person in people if person.excluded}
    inventory.remarks += output.readmission_notes(out, kept=study.participants.keys() - excluded)
    study = study.without(excluded)
    output.write_emotions(out, utterances, study, vocabulary.labels, people, media_files)
    summary = output.summary(utterances, study, vocabulary.labels, inventory.remarks)
    return {**report, "out": str(out), **summary, "participants": [asdict(person) for person in people]}


def _screen(
    study: StudyRatings, workbook: Workbook, exclude: Sequence[str], remarks: list[str]
) -> list[screening.Screening]:
    """Flag the participants, list them in the workbook, and mark those whom the user excludes."""
    people = screening.screen(study.participants, study.emotions, study.on_scales)
    flags = {person.participant: person.flags for person in people}
    reasons = screening.exclusions(exclude, workbook.exclusions(), study.participants, flags)
    if people and len(reasons) == len(people):
        raise InputError(f"All {len(people)} participants are excluded, so no ratings are left. Keep some.")
    for person in people:
        person.excluded = reasons.get(person.participant, "")

    flagged_but_kept = [person.participant for person in people if person.flags and not person.excluded]
    if flagged_but_kept:
        remarks.append(
            f"{len(flagged_but_kept)} participants are flagged, and their ratings are kept. To leave someone out, give "
            f"--exclude {flagged_but_kept[0]} (or --exclude flagged), or fill in `exclude` in {workbook.path}."
        )
    try:
        workbook.list_participants(people)
    except InputError as error:  # The dataset does not need the workbook.
        remarks.append(str(error))
    return people
