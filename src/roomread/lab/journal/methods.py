"""A draft of a paper's methods, made from the runs' own records. *Stars* mark italics."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from roomread.analysis.formats import counted, listed, readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.lab.journal import emotion_methods
from roomread.lab.journal.analyses import Analyses, NamedRun
from roomread.lab.journal.apa import dependent_variable, plain
from roomread.runs.loading import LoadedRun
from roomread.runs.run import Run
from roomread.tasks.base import Task
from roomread.tasks.emotion.common import EmotionTask
from roomread.tasks.emotion.scales import Scales


class Paragraph(NamedTuple):
    heading: str
    text: str


def paragraphs(all_analyses: Sequence[Analyses]) -> list[Paragraph]:
    loaded_runs = []
    analysis_sentences: list[str] = []
    for analyses in all_analyses:
        loaded_runs += analyses.task.loaded_runs
        analysis_sentences += _analysis(analyses)
    drafts = [
        Paragraph("Participants", _joined(map(_participants, loaded_runs))),
        Paragraph("Models", _models(loaded_runs)),
        *(Paragraph(plain(analyses.task.title), _procedure(analyses)) for analyses in all_analyses),
        Paragraph("Analysis", _joined(analysis_sentences)),
    ]
    return [paragraph for paragraph in drafts if paragraph.text]


def _joined(sentences: Iterable[str]) -> str:
    """What is true of several runs is said once."""
    return " ".join(sentence for sentence in dict.fromkeys(sentences) if sentence)


def _task_of(loaded: LoadedRun) -> Task | None:
    """None if the task's code is not at hand."""
    return loaded.run.task if isinstance(loaded.run, Run) else None


def _participants(loaded: LoadedRun) -> str:
    participants = loaded.run.record.data.participants
    if not participants:
        return ""
    collected = f"Ratings were collected from {counted(participants['count'], 'participants')}."
    excluded = participants["excluded"]
    if not excluded:
        return f"{collected} None was excluded."
    remaining = participants["count"] - len(excluded)
    reasons = "; ".join(f"{plain(name)} ({plain(reason)})" for name, reason in excluded.items())
    return f"{collected} We excluded {len(excluded)}, which left {remaining}: {reasons}."


def _models(loaded_runs: Sequence[LoadedRun]) -> str:
    releases: list[str] = []
    for loaded in loaded_runs:
        releases += loaded.results.releases
    software = f"roomread {listed(releases)}".strip()
    return f"We evaluated {listed(map(_model, loaded_runs))} with {software}."


def _model(loaded: LoadedRun) -> str:
    identity = loaded.run.record.model.identity or {}
    details = []
    if identity.get("revision"):
        details.append(f"revision {str(identity['revision'])[:10]}")
    if identity.get("dtype"):
        details.append(str(identity["dtype"]))
    if loaded.results.model_versions:
        details.append(f"version {plain(listed(loaded.results.model_versions))}")
    name = plain(loaded.model)
    return f"{name} ({', '.join(details)})" if details else name


def _procedure(analyses: Analyses) -> str:
    loaded_runs = analyses.task.loaded_runs
    return _joined(
        [
            *map(_material, loaded_runs),
            _conditions(analyses),
            *map(_frames, loaded_runs),
            *map(_asking, loaded_runs),
            *map(_decoding, loaded_runs),
            *map(_unusable_replies, analyses.runs),
        ]
    )


def _material(loaded: LoadedRun) -> str:
    task = _task_of(loaded)
    config = loaded.run.config
    rows = [item.row for item in loaded.items]
    if isinstance(task, Scales):
        return plain(emotion_methods.scale_material(rows))
    if isinstance(task, EmotionTask):
        return plain(emotion_methods.emotion_material(rows, task.rated, config))
    items = counted(len(rows), "items")
    clusters = counted(len({item.cluster for item in loaded.items}), loaded.task.cluster_noun)
    return plain(f"There were {items} from {clusters}, asked under the {config.protocol} protocol.")


def _conditions(analyses: Analyses) -> str:
    conditions = list(dict.fromkeys(plain(run.name.condition) for run in analyses.runs))
    if len(conditions) == 1:
        return f"The input was {conditions[0]}."
    return f"There were {len(conditions)} conditions: {'; '.join(conditions)}."


def _frames(loaded: LoadedRun) -> str:
    config = loaded.run.config
    if "video" not in config.inputs:
        return ""
    rate = f"{config.sampling.fps:g} frames a second, " if config.sampling.fps else ""
    return f"Video was shown as {rate}up to {config.sampling.max_frames} evenly spaced frames."


def _asking(loaded: LoadedRun) -> str:
    config = loaded.run.config
    if config.imported:
        return "The replies were read from a file."
    if isinstance(_task_of(loaded), EmotionTask):
        return plain(emotion_methods.asking(config))
    return ""


def _decoding(loaded: LoadedRun) -> str:
    """How a model's replies were drawn, by what it was really sent."""
    task = _task_of(loaded)
    config = loaded.run.config
    is_by_likelihood = task is not None and task.needs_likelihoods(config)
    if config.imported or loaded.is_baseline or is_by_likelihood:
        return ""
    sent = loaded.results.settings
    return plain(f"The replies of {loaded.model} were {_sampling(sent)}{_thinking(sent)}.")


def _sampling(sent: Mapping[str, Any]) -> str:
    if sent["temperature"] is None:
        return "sampled at the service's own temperature"
    if not sent["temperature"]:
        return "decoded greedily"
    details = [f"{name.replace('_', '-')} {sent[name]}" for name in ("top_p", "top_k") if sent.get(name)]
    details.append(f"seed {sent['seed']}")
    return f"sampled at temperature {sent['temperature']:g} ({', '.join(details)})"


def _thinking(sent: Mapping[str, Any]) -> str:
    if sent.get("thinking_level"):
        return f", with thinking at the level {sent['thinking_level']}"
    if "thinking" in sent:
        return f", with thinking {'on' if sent['thinking'] else 'off'}"
    return ""


def _unusable_replies(run: NamedRun) -> str:
    counts = run.loaded.results.counts
    unusable = counts.items - counts.answered
    if not unusable:
        return ""
    subject = f"{plain(run.name.model)} with {plain(run.name.condition)}"
    return f"For {subject}, {unusable} of {counts.items} items had no usable reply."


def _analysis(analyses: Analyses) -> Iterator[str]:
    task = analyses.task
    yield f"Agreement with people was measured by {readable(task.headline)}."
    if task.loaded_runs[0].results.clusters >= MIN_CLUSTERS:
        yield f"The 95% confidence intervals treat the {task.info.cluster_noun} as the units."
    if analyses.label_tests:
        test = "an exploratory independent-samples *t* test over utterances"
        if any(tests.is_paired for tests in analyses.label_tests.values()):
            test = "a paired *t* test, with a jackknife standard error over dialogues"
        yield (
            f"The model's means were compared with people's by {test}, and *p* values were adjusted by the "
            "Benjamini–Hochberg method."
        )
    if analyses.model_by_condition:
        yield (
            "Models and conditions were compared by a repeated-measures analysis of variance of "
            f"{dependent_variable(analyses)}, with the Greenhouse–Geisser correction."
        )
    if analyses.between_genres:
        yield "Genres were compared by one-way analyses of variance of those scores, adjusted by Holm's method."
