"""Times lmms-eval on one job, in its own environment. It imports nothing of roomread's.

Its evaluator and the loop of its generic `huggingface` wrapper run as shipped. The adapter mends what keeps that
wrapper from running, and what would make it do more work than roomread does:

- It loads `AutoModel`, which cannot generate, and always in bfloat16. Here it is the generating class, in our dtype.
- It passes `audios=[]` and empty `images`, which the processor rejects.
- It ignores its frame count, so the model gets every frame. Here transformers' own loader decodes roomread's frames.
- It lets the processor cut each picture into tiles. Here that is off, as it is in roomread.
"""

import json
import resource
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from lmms_eval.evaluator import simple_evaluate
from lmms_eval.models.chat import huggingface
from lmms_eval.tasks import TaskManager
from transformers import AutoModelForImageTextToText
from transformers.video_utils import load_video

_TASK = """\
task: shape
dataset_path: json
dataset_kwargs: {{data_files: {{test: data.jsonl}}}}
test_split: test
output_type: generate_until
doc_to_messages: !function messages.of
doc_to_text: content
doc_to_target: key
generation_kwargs: {{max_new_tokens: {max_tokens}, temperature: 0, do_sample: false}}
metric_list: [{{metric: exact_match, aggregation: mean, higher_is_better: true}}]
"""
_MESSAGES = """\
import json

def of(doc, *_):
    return [{"role": "user", "content": json.loads(doc["content"])}]
"""


class MendedProcessor:
    def __init__(self, processor: Any) -> None:
        self._processor = processor
        self.input_tokens: list[int] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._processor, name)

    def __call__(self, *, images: list[str], videos: list[str], audios: list[str], **options: Any) -> Any:
        if videos:
            frames, metadata = _decoded(videos)
            options |= {"videos": [frames], "video_metadata": [metadata], "do_sample_frames": False}
        if images:
            options |= {"images": [list(_decoded(images)[0])], "do_image_splitting": False}
        inputs = self._processor(**options)
        self.input_tokens.append(inputs["input_ids"].shape[1])
        return inputs


def _decoded(urls: list[str]) -> Any:
    """A request's frames all come from one file, and are decoded in one pass."""
    (path,), indices = {json.loads(url)[0] for url in urls}, [at for url in urls for at in json.loads(url)[1]]
    return load_video(path, backend="torchcodec", sample_indices_fn=lambda **_: indices)


class Mended(huggingface.Huggingface):
    def __init__(self, name: str, dtype: str, device: str) -> None:
        def load(name: str, **options: Any) -> Any:
            return AutoModelForImageTextToText.from_pretrained(name, **{**options, "torch_dtype": None}, dtype=dtype)

        huggingface.AutoModel = SimpleNamespace(from_pretrained=load)
        super().__init__(name, device=device, device_map=device, attn_implementation="sdpa")
        self.processor: Any = MendedProcessor(self.processor)
        #: The last run's replies, by the number of the document.
        self.replies: dict[int, dict[str, Any]] = {}

    def clean(self) -> None:
        """The evaluator would free the model after the warm-up."""

    def generate_until(self, requests: list[Any]) -> list[Any]:
        self.processor.input_tokens.clear()
        results = super().generate_until(requests)
        self.replies = {
            request.doc_id: {"reply": result.text.strip(), "output_tokens": result.token_counts.output_tokens}
            for request, result in zip(requests, results, strict=True)
        }
        return list(results)


def task_in(folder: Path, documents: list[dict[str, str]], max_tokens: int) -> Any:
    folder.mkdir()
    (folder / "data.jsonl").write_text("".join(json.dumps(each) + "\n" for each in documents), encoding="utf-8")
    (folder / "shape.yaml").write_text(_TASK.format(max_tokens=max_tokens), encoding="utf-8")
    (folder / "messages.py").write_text(_MESSAGES, encoding="utf-8")
    # Indexing the thousands of tasks that it ships with would only add to its start-up.
    return TaskManager("ERROR", include_path=str(folder), include_defaults=False)


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    model = Mended(job["model"], job["dtype"], job["device"])
    simple_evaluate(model=model, tasks=["shape"], task_manager=task_in(folder / "warm-up", [job["warm_up"]], 2))
    tasks = task_in(folder / "timed", job["documents"], job["max_tokens"])
    start_up, start = time.time() - job["launched"], time.perf_counter()
    simple_evaluate(model=model, tasks=["shape"], task_manager=tasks, bootstrap_iters=0)
    seconds = time.perf_counter() - start
    result = {
        "seconds": seconds,
        "start_up_seconds": start_up,
        "peak_gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
        "input_tokens": model.processor.input_tokens,
        "replies": {each["key"]: model.replies[at] for at, each in enumerate(job["documents"])},
    }
    (folder / "result.json").write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
