"""A draft of a paper's methods, made from the runs' own records. *Stars* mark italics."""

from collections.abc import Iterable, Sequence
from typing import Any

from roomread.analysis.formats import counted, listed, readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.reports.journal.analyses import Analyses
from roomread.reports.journal.apa import cluster_score, plain
from roomread.runs.reading import Reading


def paragraphs(every: Sequence[Analyses]) -> list[tuple[str, str]]:
    """The paragraphs of the methods section, each with its heading."""
    readings = [reading for each in every for reading in each.task.readings]
    found = [("Participants", _sentences(map(_participants, readings))), ("Models", _models(readings))]
    found += [(plain(each.task.title), _procedure(each)) for each in every]
    return [(heading, text) for heading, text in [*found, ("Analysis", _analysis(every))] if text]


def _sentences(sentences: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _participants(reading: Reading) -> str:
    if not (people := reading.run.record.data.participants):
        return ""
    text = f"Ratings were collected from {counted(people['count'], 'participants')}."
    if not (excluded := people["excluded"]):
        return f"{text} None was excluded."
    reasons = "; ".join(f"{plain(name)} ({plain(reason)})" for name, reason in excluded.items())
    return f"{text} We excluded {len(excluded)}, which left {people['count'] - len(excluded)}: {reasons}."


def _models(readings: Sequence[Reading]) -> str:
    def described(reading: Reading) -> str:
        identity = reading.run.record.model.identity or {}
        facts = [f"revision {str(identity['revision'])[:10]}"] if identity.get("revision") else []
        facts += [str(identity["dtype"])] if identity.get("dtype") else []
        return plain(reading.model) + (f" ({', '.join(facts)})" if facts else "")

    versions = listed(reading.run.record.versions["roomread"] for reading in readings)
    return f"We evaluated {listed(map(described, readings))} with roomread {versions}."


def _procedure(analyses: Analyses) -> str:
    readings = analyses.task.readings
    conditions = list(dict.fromkeys(plain(condition) for _, condition in analyses.cells))
    given = f"The input was {conditions[0]}."
    if len(conditions) > 1:
        given = f"There were {len(conditions)} conditions: {'; '.join(conditions)}."
    sentences = [*map(_material, readings), given, *map(_frames, readings), *map(_asking, readings)]
    for (model, condition), reading in zip(analyses.cells, readings, strict=True):
        counts = reading.results["counts"]
        if lost := counts["items"] - counts["answered"]:
            sentences.append(
                f"For {plain(model)} with {plain(condition)}, {lost} of {counts['items']} items had no usable reply."
            )
    return _sentences(sentences)


def _material(reading: Reading) -> str:
    return plain(reading.run.task.describe_material([outcome.row for outcome in reading.outcomes], reading.run.config))


def _frames(reading: Reading) -> str:
    config: Any = reading.run.config
    if "video" not in config.inputs:
        return ""
    rate = f"{config.sampling.fps:g} frames a second, up to" if config.sampling.fps else "up to"
    return f"Video was shown as {rate} {config.sampling.max_frames} evenly spaced frames."


def _asking(reading: Reading) -> str:
    config = reading.run.config
    if config.imported:
        return "The replies were read from a file."
    return plain(reading.run.task.describe_asking(config))


def _analysis(every: Sequence[Analyses]) -> str:
    sentences = []
    for each in every:
        task, clusters = each.task, each.task.readings[0].run.task.cluster[1]
        sentences.append(f"Agreement with people was measured by {readable(task.headline)}.")
        if task.readings[0].results["clusters"] >= MIN_CLUSTERS:
            sentences.append(f"The 95% confidence intervals treat the {clusters} as the units.")
        if tests := [row for reading in task.readings for row in each.label_tests(reading)]:
            test = "a paired *t* test, with a jackknife standard error over dialogues"
            if not any(row["paired_df"] for row in tests):
                test = "an independent-samples *t* test over utterances"
            sentences.append(
                f"The model's means were compared with people's by {test}, and *p* values were adjusted by the "
                "Benjamini–Hochberg method."
            )
        if each.model_by_condition:
            sentences.append(
                "Models and conditions were compared by a repeated-measures analysis of variance of "
                f"{cluster_score(each)}, with the Greenhouse–Geisser correction."
            )
        if each.between_genres:
            sentences.append(
                "Genres were compared by one-way analyses of variance of those scores, adjusted by Holm's method."
            )
    return _sentences(sentences)
