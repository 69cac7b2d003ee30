"""The card of a fine-tuned adapter, in the Hub's format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from roomread.analysis.formats import cell, label, number
from roomread.io import read_json
from roomread.models.training_record import read_training
from roomread.runs.notes import DATA_NOTES


def write_card(
    folder: Path, task: str, data_kind: str, training: Mapping[str, Any], results: Mapping[str, Any]
) -> None:
    base = read_json(folder / "adapter_config.json")["base_model_name_or_path"]
    is_local = Path(base).is_absolute()
    header = {"library_name": "peft", "tags": ["lora", "roomread", task], **({} if is_local else {"base_model": base})}
    rows, videos = [], len((read_training(folder) or {})["videos"])
    for where, compared in {f"{task}, held-out videos": results, **results["transfer"]}.items():
        for comparison in compared["comparisons"]:
            name, figure = next(iter(comparison["metrics"].items()))
            unit = compared["units"][name]
            cells = (
                where,
                label(name, unit),
                number(figure["base"], unit),
                number(figure["other"], unit),
                cell(figure, unit),
            )
            rows.append(f"| {' | '.join(cells)} |")
    pooled = " The held-out figures are pooled over all the folds' adapters." if len(results["adapters"]) > 1 else ""
    lines = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n",
        f"# A LoRA adapter for {Path(base).name if is_local else base}, trained on {task}\n",
        f"Trained with `roomread finetune` on {videos} videos, with the loss on the answer alone. "
        f"{DATA_NOTES.get(data_kind, '')}\n",
        f"## Results\n\n| Scored on | Figure | Before | After | Difference (95% interval) |\n{'|---' * 5}|",
        *rows,
        f"\nScores on the videos that it was trained on are no test, and roomread flags them.{pooled}\n",
        "## Training\n",
        ", ".join(f"{name} {value}" for name, value in training.items() if name != "save_steps") + ".",
        "It adapts the language model's linear layers. The terms of the base model and of the data apply.\n",
        f"## Use\n\n```bash\nroomread run {task} --model FOLDER --out RUN\n```\n",
    ]
    (folder / "README.md").write_text("\n".join(lines), encoding="utf-8")
