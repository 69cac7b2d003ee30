"""A draft of a paper's methods, made from the runs' own records. *Stars* mark italics."""

from collections.abc import Iterable, Sequence
from typing import Any

from roomread.analysis.formats import counted, listed, readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.lab.journal import emotion_methods
from roomread.lab.journal.analyses import Analyses
from roomread.lab.journal.apa import cluster_score, plain
from roomread.runs.loading import LoadedRun
from roomread.runs.state import Run
from roomread.tasks.emotion.scales import Scales
from roomread.tasks.emotion.tasks import EmotionTask


def paragraphs(every: Sequence[Analyses]) -> list[tuple[str, str]]:
    """The paragraphs of the methods section, each with its heading."""
    loaded_runs = [loaded for each in every for loaded in each.task.loaded_runs]
    found = [("Participants", _sentences(map(_participants, loaded_runs))), ("Models", _models(loaded_runs))]
    found += [(plain(each.task.title), _procedure(each)) for each in every]
    return [(heading, text) for heading, text in [*found, ("Analysis", _analysis(every))] if text]


def _sentences(sentences: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _participants(loaded: LoadedRun) -> str:
    if not (people := loaded.run.record.data.participants):
        return ""
    text = f"Ratings were collected from {counted(people['count'], 'participants')}."
    if not (excluded := people["excluded"]):
        return f"{text} None was excluded."
    reasons = "; ".join(f"{plain(name)} ({plain(reason)})" for name, reason in excluded.items())
    return f"{text} We excluded {len(excluded)}, which left {people['count'] - len(excluded)}: {reasons}."


def _models(loaded_runs: Sequence[LoadedRun]) -> str:
    def described(loaded: LoadedRun) -> str:
        identity = loaded.run.record.model.identity or {}
        facts = [f"revision {str(identity['revision'])[:10]}"] if identity.get("revision") else []
        if identity.get("dtype"):
            facts.append(str(identity["dtype"]))
        if versions := loaded.results.model_versions:
            facts.append(f"version {listed(map(plain, versions))}")
        return plain(loaded.model) + (f" ({', '.join(facts)})" if facts else "")

    releases = listed(release for loaded in loaded_runs for release in loaded.results.releases)
    return f"We evaluated {listed(map(described, loaded_runs))} with {f'roomread {releases}'.strip()}."


def _procedure(analyses: Analyses) -> str:
    loaded_runs = analyses.task.loaded_runs
    conditions = list(dict.fromkeys(plain(condition) for _, condition in analyses.cells))
    given = f"The input was {conditions[0]}."
    if len(conditions) > 1:
        given = f"There were {len(conditions)} conditions: {'; '.join(conditions)}."
    sentences = [*map(_material, loaded_runs), given, *map(_frames, loaded_runs), *map(_asking, loaded_runs)]
    sentences += map(_sampling, loaded_runs)
    for (model, condition), loaded in zip(analyses.cells, loaded_runs, strict=True):
        counts = loaded.results.counts
        if lost := counts.items - counts.answered:
            sentences.append(
                f"For {plain(model)} with {plain(condition)}, {lost} of {counts.items} items had no usable reply."
            )
    return _sentences(sentences)


def _material(loaded: LoadedRun) -> str:
    run = loaded.run
    rows = [item.row for item in loaded.items]
    if isinstance(run, Run) and isinstance(run.task, Scales):
        return plain(emotion_methods.scale_material(rows))
    if isinstance(run, Run) and isinstance(run.task, EmotionTask):
        return plain(emotion_methods.emotion_material(rows, run.task.rated, run.config))
    items = counted(len(rows), "items")
    clusters = counted(len({item.cluster for item in loaded.items}), loaded.task.cluster_noun)
    return plain(f"There were {items} from {clusters}, asked under the {run.config.protocol} protocol.")


def _frames(loaded: LoadedRun) -> str:
    config: Any = loaded.run.config
    if "video" not in config.inputs:
        return ""
    rate = f"{config.sampling.fps:g} frames a second, up to" if config.sampling.fps else "up to"
    return f"Video was shown as {rate} {config.sampling.max_frames} evenly spaced frames."


def _asking(loaded: LoadedRun) -> str:
    config = loaded.run.config
    if config.imported:
        return "The replies were read from a file."
    if isinstance(loaded.run, Run) and isinstance(loaded.run.task, EmotionTask):
        return plain(emotion_methods.asking(config))
    return ""


def _sampling(loaded: LoadedRun) -> str:
    """How a model's replies were drawn, by what it was really sent."""
    config, sent = loaded.run.config, loaded.results.settings
    is_by_likelihood = isinstance(loaded.run, Run) and loaded.run.task.needs_likelihoods(config)
    if config.imported or loaded.is_baseline or is_by_likelihood:
        return ""
    how = "decoded greedily"
    if sent["temperature"] is None:
        how = "sampled at the service's own temperature"
    elif sent["temperature"]:
        limits = [f"{name.replace('_', '-')} {sent[name]}, " for name in ("top_p", "top_k") if sent.get(name)]
        how = f"sampled at temperature {sent['temperature']:g} ({''.join(limits)}seed {sent['seed']})"
    if sent.get("thinking_level"):
        how += f", with thinking at the level {sent['thinking_level']}"
    elif "thinking" in sent:
        how += f", with thinking {'on' if sent['thinking'] else 'off'}"
    return plain(f"The replies of {loaded.model} were {how}.")


def _analysis(every: Sequence[Analyses]) -> str:
    sentences = []
    for each in every:
        task, clusters = each.task, each.task.loaded_runs[0].task.cluster_noun
        sentences.append(f"Agreement with people was measured by {readable(task.headline)}.")
        if task.loaded_runs[0].results.clusters >= MIN_CLUSTERS:
            sentences.append(f"The 95% confidence intervals treat the {clusters} as the units.")
        if tests := [row for loaded in task.loaded_runs for row in each.label_tests(loaded)]:
            test = "a paired *t* test, with a jackknife standard error over dialogues"
            if not any(row["paired_df"] for row in tests):
                test = "an exploratory independent-samples *t* test over utterances"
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
