"""The public interface, a name on each line. `python tests/interface.py` adds today's to interface.txt."""

import inspect
from pathlib import Path

import roomread
import roomread.tasks
from roomread.cli.arguments import build_parser
from roomread.io.bundled import bundled
from roomread.tasks.registry import all_tasks

PROMISED = Path(__file__).with_suffix(".txt")


def promised():
    return set(PROMISED.read_text().splitlines())


def current():
    return {*_python(), *_commands(), *_tasks()}


def _python():
    for module in (roomread, roomread.tasks):
        for name in module.__all__:
            yield from _named(f"{module.__name__}.{name}", getattr(module, name))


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
