"""The public interface, a name on each line. `python tests/interface.py` adds today's to interface.txt."""

import inspect
import pkgutil
from pathlib import Path

import roomread
import roomread.io
import roomread.tasks
from roomread.cli.arguments import build_parser
from roomread.io.bundled import bundled
from roomread.tasks.registry import all_tasks

PROMISED = Path(__file__).with_suffix(".txt")

# What the manual, the cards, the examples and the Space import, or did in a release, beside the top-level names.
DOCUMENTED = {
    "roomread.analysis.metrics": "metric_folder",
    "roomread.app.answers": "model_named",
    "roomread.app.building": "build launch",
    "roomread.app.try_tab": "model_named",
    "roomread.demo.turns": "write_conversation",
    "roomread.io.builder": "DIALOGUE_FEATURES LayoutBuilder option_index unique_id",
    "roomread.io.dialogues": "dataset_rows read_ratings read_utterances",
    "roomread.io.emotions": "Labels",
    "roomread.io.problems": "Problems",
    "roomread.io.values": "clip_path parse_count parse_list parse_number whole_number",
    "roomread.media": "read_audio read_frames",
    "roomread.modules": "metric_folder",
    "roomread.request": "Audio Decoding Frames Reply Request Sampling Speech Text Transcript Video",
    "roomread.tasks.base": "Row",
    "roomread.tasks.predictions": "Prediction",
    "roomread.wrappers": "open_answer",
}


def promised():
    return set(PROMISED.read_text().splitlines())


def current():
    return {*_python(), *_commands(), *_tasks()}


def _python():
    for module in (roomread, roomread.io, roomread.tasks):
        for name in module.__all__:
            yield from _named(f"{module.__name__}.{name}", getattr(module, name))
    for module, names in DOCUMENTED.items():
        for name in names.split():
            thing = pkgutil.resolve_name(f"{module}:{name}")
            yield from _named(f"{module}.{name}", thing) if module != "roomread.request" else [f"{module}.{name}"]


def _named(name, thing):
    yield name
    if inspect.isclass(thing):
        for member, value in vars(thing).items():
            if member == "__init__" or not member.startswith("_"):
                yield from _named(f"{name}.{member}", value)
    elif inspect.isfunction(thing):
        for at, parameter in enumerate(inspect.signature(thing).parameters.values()):
            if parameter.name != "self":
                place = f"{at}: " * (parameter.kind == parameter.POSITIONAL_OR_KEYWORD)
                yield f"{name}({place}{parameter.name})"
                if parameter.default is not parameter.empty:
                    yield f"{name}({place}{parameter.name}) is optional"


def _commands():
    (commands,) = (action.choices for action in build_parser()._actions if action.dest == "command")
    for name, parser in commands.items():
        for action in parser._actions:
            yield from (f"roomread {name} {flag}" for flag in action.option_strings if action.dest != "help")


def _tasks():
    for name, task in all_tasks().items():
        yield f"task {name}"
        yield from (f"task {name} --set {setting.name}" for setting in task.settings)
    for kind in ("dataset_scripts", "metrics"):
        yield from (f"{kind}/{card.parent.name}" for card in bundled(kind).glob("*/README.md"))


if __name__ == "__main__":
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(promised() | current())))
