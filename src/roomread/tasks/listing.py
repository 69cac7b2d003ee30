"""What `roomread list` tells about each task."""

from dataclasses import asdict
from typing import Any

from roomread.analysis.metrics import metric_folder
from roomread.tasks.configure import settings_of
from roomread.tasks.registry import all_tasks
from roomread.tasks.settings import Setting


def describe_tasks() -> dict[str, Any]:
    tasks = {
        name: {
            "summary": task.summary,
            "data": task.data_help,
            "hub_id": task.hub_id,
            "split": task.split,
            "inputs": list(task.inputs),
            "default_inputs": list(task.default_inputs),
            "metric": metric_folder(task.metric).name,
            "judged": task.judged,
            "baselines": list(task.baselines()),
            "conditions": list(task.conditions()),
            "settings": {setting.name: _described(setting) for setting in settings_of(task)},
        }
        for name, task in all_tasks().items()
    }
    return {"format": 1, "tasks": tasks}


def _described(setting: Setting) -> dict[str, Any]:
    described = asdict(setting)
    del described["has_effect"]
    del described["extends_run"]
    return described
