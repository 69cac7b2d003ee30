"""What someone feels in an utterance, and what they will feel in their next."""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from roomread.errors import InputError, SkippableError
from roomread.io import Column
from roomread.media.parts import Frames, Part, Sampling, Text
from roomread.media.stills import is_still
from roomread.request import Decoding, Reply, Request
from roomread.tasks import predictions
from roomread.tasks.base import Task, clip_parts, item_request
from roomread.tasks.baselines import Baseline
from roomread.tasks.emotion import tables
from roomread.tasks.emotion.distributions import Distribution, normalised, pooled, read_label, read_probabilities
from roomread.tasks.emotion.labels import Labels
from roomread.tasks.emotion.presenter import EmotionPresenter
from roomread.tasks.emotion.prompts import WORDINGS
from roomread.tasks.prompts import Template, render
from roomread.tasks.reader import DataReader
from roomread.tasks.records import Clip, DatasetRow, Outcome, Scorer, Tables
from roomread.tasks.settings import Condition, Config, Setting

_SETTINGS = (
    Setting(
        "context",
        100,
        "the most earlier utterances that the transcript shows",
        allows_zero=True,
        has_effect=lambda config: "transcript" in config.inputs,
    ),
    Setting("background", False, "give the model the location and the relationship"),
    Setting(
        "crop_bottom",
        0.0,
        "the share of the picture cut off, to hide burnt-in subtitles",
        allows_zero=True,
        below=1,
        has_effect=lambda config: "video" in config.inputs,
    ),
    Setting("language", "en", "of the prompt and its labels", choices=tuple(WORDINGS)),
    Setting(
        "distribution",
        "samples",
        "repeated one-word replies, stated probabilities, or a local model's likelihoods",
        choices=("samples", "probabilities", "likelihoods"),
    ),
    Setting(
        "samples",
        10,
        "replies for each utterance; more extend a run",
        scoring_only=True,
        extends_run=True,
        below=1001,
        has_effect=lambda config: config.settings["distribution"] == "samples" and not config.imported,
    ),
    Setting("dialogues", "dyadic", "MELD's dialogues of two speakers, or all", ("dyadic", "all"), for_predictions=True),
)


class EmotionReader(DataReader):
    stand_ins: ClassVar[tuple[str, ...]] = ("meld",)
    needs_labels = False
    setting_columns = ("earlier",)

    def dataset_config(self, dataset: str) -> str | None:
        return str(self.config.settings["dialogues"]) if dataset == "meld" else None

    def label_columns(self) -> tuple[str, ...]:
        columns = ["recognition", "prediction", "genre", "film", "label_groups"]
        if not self.config.settings["background"]:
            columns += ["location", "relationship"]
        if self.config.settings["whose"] != "next":
            columns.append("next")
        return tuple(columns)


class EmotionTask(Task):
    dataset = "emotion"
    metric = "emotion_alignment"
    data_help = (
        "The study's ratings are not public. Give as --data your own, made with `roomread import emotion`, or the "
        "stand-in MELD: a clone of github.com/declare-lab/MELD, with the unpacked MELD.Raw as --media."
    )
    inputs = ("video", "audio", "transcript")
    default_inputs = ("video", "transcript")
    transcript = "rows"
    cluster = ("dialogue", "dialogues")
    reader = EmotionReader
    presenter = EmotionPresenter
    #: The rows' column of ratings.
    rated: ClassVar[str]
    #: What a reply is to name.
    answer: ClassVar[str] = "emotion"

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        return Sampling(fps=None, max_frames=4, crop_bottom=settings["crop_bottom"])

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        if settings["distribution"] == "samples":
            return Decoding(max_tokens=24, temperature=1.0)
        return Decoding(max_tokens=384 if settings["distribution"] == "probabilities" else 1)

    def question_span(self, row: DatasetRow, config: Config) -> None:
        """No span is reported, since an item's frames all come from its utterance."""

    def needs_likelihoods(self, config: Config) -> bool:
        return bool(config.settings["distribution"] == "likelihoods")

    def conditions(self) -> Mapping[str, Condition]:
        return {name: Condition({"inputs": name}) for name in ("video", "transcript")}

    def with_data(self, config: Config, dataset: str, rows: Sequence[DatasetRow], find: object) -> Config:
        whose = self.settings[0].default
        if dataset == "meld" and config.settings["whose"] not in (whose, "next"):
            raise SkippableError(f"MELD's labels for {self.name} are the {whose}'s. Leave out --set whose.")
        if dataset != "meld" and config.settings["dialogues"] != "dyadic":
            raise InputError("--set dialogues picks among MELD's, and this data is not MELD. Leave it out.")
        if config.settings["background"] and not any(row["location"] or row["relationship"] for row in rows):
            raise SkippableError("--set background has nothing to tell: the data has no location or relationship.")
        return config

    def templates(self, config: Config) -> Mapping[str, Template]:
        wording = WORDINGS[config.settings["language"]]
        form = wording.probabilities if config.settings["distribution"] == "probabilities" else wording.one_word
        text = f"{wording.opening}{{background}}{{dialogue}}{{media}}\n{wording.questions[self.rated]} {form}"
        return {self.name: Template(text, (), ("labels", "background", "dialogue", "media", "person"))}

    def departures(self, config: Config) -> list[str]:
        return ["The study's prompts, trials and pooling are not public. Only its labels and its t-tests are followed."]

    def items(self, rows: Sequence[DatasetRow], config: Config) -> Sequence[DatasetRow]:
        """The rated utterances; with no ratings yet, all that could be."""
        items, is_rated = [], any(row[self.rated] for row in rows)
        for _, grouped in itertools.groupby(rows, key=lambda row: row["dialogue"]):
            dialogue = list(grouped)
            speakers = {row["speaker"] for row in dialogue}
            for at, row in enumerate(dialogue):
                following = dialogue[at + 1] if at + 1 < len(dialogue) else None
                if row[self.rated] or not (is_rated or (self.rated == "prediction" and following is None)):
                    earlier = dialogue[max(0, at - config.settings["context"]) : at]
                    others = speakers - {row["speaker"]}
                    items.append(
                        {
                            **row,
                            "earlier": [[each["speaker"], each["text"]] for each in earlier],
                            **self._looking_ahead(row, following, others.pop() if len(others) == 1 else None),
                        }
                    )
        return items

    def _looking_ahead(self, row: DatasetRow, following: DatasetRow | None, listener: str | None) -> dict[str, Any]:
        return {"listener": listener}

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        requests = []
        for row in clip.rows:
            request = item_request(row, self._parts(row, clip, config), config)
            if config.settings["distribution"] == "samples":
                samples = range(1, config.settings["samples"] + 1)
                requests += [replace(request, key=f"{row['id']}#{n}", facts={"sample": n}) for n in samples]
            else:
                requests.append(
                    replace(request, choices=self.choices(row, config) if self.needs_likelihoods(config) else ())
                )
        return requests

    def _parts(self, row: DatasetRow, clip: Clip, config: Config) -> tuple[Part, ...]:
        wording, reads = WORDINGS[config.settings["language"]], "transcript" in config.inputs
        lines = (f"{speaker}: {text or ''}\n" for speaker, text in (*row["earlier"], (row["speaker"], row["text"])))
        facts = ("location", "relationship") if config.settings["background"] else ()
        media = _media(row, clip, config)
        return render(
            config.templates[self.name],
            [Text(wording.media), *media] if media else [],
            background="".join(getattr(wording, name).format(row[name]) for name in facts if row[name]),
            dialogue=wording.dialogue + "".join(lines) if reads else "",
            **self.prompt_fields(row, config),
        )

    def prompt_fields(self, row: DatasetRow, config: Config) -> dict[str, str]:
        labels = WORDINGS[config.settings["language"]].label_separator.join(_words(row, config))
        return {"labels": labels, "person": self.person(row, config.settings["whose"], config)}

    def person(self, row: DatasetRow, whose: str, config: Config) -> str:
        """How the prompt refers to the person. Without a transcript, nobody is named."""
        return str(
            ("transcript" in config.inputs and row[whose]) or WORDINGS[config.settings["language"]].unnamed[whose]
        )

    def choices(self, row: DatasetRow, config: Config) -> tuple[str, ...]:
        return _words(row, config)

    def finished(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool:
        if config.imported or config.settings["distribution"] != "samples":
            return bool(replies)
        return len(wanted_samples(replies, config)) == config.settings["samples"]

    def read_predictions(
        self, file: predictions.PredictionsFile, config: Config
    ) -> Iterator[predictions.ImportedReply]:
        """A reply is a label or stated probabilities. With a `sample` column, an item may have several."""
        for line in file.read((*predictions.PLAIN, Column("sample", required=False))):
            item = file.item(line, line.get("sample"))
            if line.cells["reply"] is not None:
                yield predictions.ImportedReply(item, Reply(f"{item}#{line.get('sample')}", line.get("reply")))

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> Any:
        read = [each for reply in wanted_samples(replies, config) if (each := self._read(reply, row, config))]
        return normalised([sum(column) for column in zip(*read, strict=True)])

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        # Only a complete JSON object shows that no label was cut off.
        if config.settings["distribution"] == "probabilities":
            return "}" in (reply.text or "")
        return super().counts_when_truncated(row, reply, config)

    def _read(self, reply: Reply, row: DatasetRow, config: Config) -> Distribution | None:
        labels, mode = _labels(row), config.settings["distribution"]
        if mode == "likelihoods":
            return normalised([(reply.likelihoods or {}).get(word, 0.0) for word in _words(row, config)])
        if mode == "probabilities" or (config.imported and read_probabilities(reply.text, labels)):
            return read_probabilities(reply.text, labels)
        label = read_label(reply.text, labels)
        return normalised([float(name == label) for name in labels.names])

    def reference(self, row: DatasetRow, config: Config) -> Distribution | None:
        return pooled(row[self.rated], row["labels"])

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        # In the study each dialogue is from a film of its own. MELD's are all from one series, and have no genre.
        film = row["film"] or (row["dialogue"] if any(row["label_groups"]) or row["genre"] else None)
        return {name: value for name, value in (("genre", row["genre"]), ("film", film)) if value}

    def metric_options(self, rows: Sequence[DatasetRow], config: Config) -> dict[str, Any]:
        return {"labels": list(rows[0]["labels"])}

    def facets(self, rows: Sequence[DatasetRow], config: Config) -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
        labels, kinds = _labels(rows[0]), {}
        if not any(row[self.rated] for row in rows):
            return {}
        for group in dict.fromkeys(filter(None, labels.groups)):
            kinds[group] = {"only": [n for n, its in zip(labels.names, labels.groups, strict=True) if its == group]}
        return {**({"kind": kinds} if kinds else {}), "emotion": {name: {"only": [name]} for name in labels.names}}

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        made = {
            "human_ceiling": tables.human_ceiling(outcomes, self.rated, score),
            "emotions": tables.by_emotion(outcomes, self.rated),
        }
        return {name: rows for name, rows in made.items() if rows}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        notes = []
        if not any(outcome.row[self.rated] for outcome in outcomes):
            notes.append(f"The data has no {self.rated} ratings, so there are distributions and no scores.")
        read = [self._read(reply, o.row, config) for o in outcomes for reply in wanted_samples(o.replies, config)]
        if len(read) > len(outcomes) and None in read:
            notes.append(f"{read.count(None)} of {len(read)} samples name no one {self.answer}, and are left out.")
            if read.count(None) > len(read) / 2 and not config.imported:
                notes.append("A local model can be read with no samples at all: --set distribution=likelihoods.")
        if len(read) > len(outcomes) and not config.decoding.temperature:
            notes.append("At temperature 0 an utterance's samples are all alike, so its distribution has one emotion.")
        if config.inputs == ("video",) and not config.settings["crop_bottom"]:
            notes.append("Any burnt-in subtitles are in the pictures. --set crop_bottom=0.2 cuts them off.")
        return notes

    def baselines(self) -> Mapping[str, Baseline]:
        return {"commonest": self._commonest, "random": _random}

    def _commonest(self, rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
        totals = [sum(each) for each in zip(*filter(None, (self.reference(row, config) for row in rows)), strict=True)]
        if not totals:
            raise SkippableError(f"{self.name} has no ratings, so no emotion is the commonest.")
        return lambda request: _as_reply(rows[0]["labels"][totals.index(max(totals))], config)


class Recognition(EmotionTask):
    name = "emotion/recognition"
    title = "Emotion Recognition"
    summary = "The emotion in each utterance of a dialogue, against people's ratings"
    rated = "recognition"
    settings = (Setting("whose", "speaker", "whose emotion is asked", choices=("speaker", "listener")), *_SETTINGS)


class Prediction(EmotionTask):
    name = "emotion/prediction"
    title = "Emotion Prediction"
    summary = "The emotion in the utterance to come, which is never shown"
    rated = "prediction"
    settings = (
        Setting(
            "whose",
            "listener",
            "whose emotion is asked: the other person's, the last speaker's, or that of whoever speaks next",
            choices=("listener", "speaker", "next"),
        ),
        *_SETTINGS,
    )

    def _looking_ahead(self, row: DatasetRow, following: DatasetRow | None, listener: str | None) -> dict[str, Any]:
        """The only facts that are taken from the next utterance: who speaks it, and where the clip must end."""
        ahead = {"listener": listener, "next": following and following["speaker"]}
        if following and following["file"] == row["file"] and not is_still(Path(row["file"] or "")):
            ends = [row["end_seconds"], following["start_seconds"] or 0.0]
            ahead["end_seconds"] = min(end for end in ends if end is not None)
        if listener is None and following and following["speaker"] != row["speaker"]:
            ahead["listener"] = following["speaker"]
        return ahead


def _labels(row: DatasetRow) -> Labels:
    return Labels(tuple(row["labels"]), tuple(row["label_groups"]), tuple(row["chinese_labels"]))


def _words(row: DatasetRow, config: Config) -> tuple[str, ...]:
    return tuple(row["chinese_labels" if config.settings["language"] == "zh" else "labels"])


def wanted_samples(replies: Sequence[Reply], config: Config) -> list[Reply]:
    return [reply for reply in replies if reply.facts.get("sample", 0) <= config.settings["samples"]]


def _media(row: DatasetRow, clip: Clip, config: Config) -> list[Part]:
    parts = clip_parts(clip, config, row["start_seconds"] or 0.0, row["end_seconds"])
    if "video" in config.inputs and is_still(path := clip.files["video"]):
        parts[0] = Frames(path, (0.0,), config.sampling.max_pixels, config.sampling.crop_bottom, timed=False)
    return parts


def _as_reply(label: str, config: Config) -> str:
    return json.dumps({label: 1}, ensure_ascii=False) if config.settings["distribution"] == "probabilities" else label


def _random(rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
    return lambda request: _as_reply(request.random().choice(rows[0]["labels"]), config)
