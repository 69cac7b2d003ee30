"""Workers on a local Ray instance, on loopback."""

import json
import shutil

import psutil
import pytest

import roomread
from roomread import InputError
from roomread.models.cluster import pool, session
from roomread.models.cluster.session import share

MODEL = """
import os, pathlib, signal
import roomread

def load(folder, dies_at=""):
    def answer(request):
        grey = int(roomread.read_frames(request.visuals[0]).pixels.float().mean())
        with open(os.path.join(folder, "log"), "a") as log:
            print(os.getpid(), request.key, request.visuals[0].path.parent, file=log)
        marker = pathlib.Path(folder, "armed")
        if request.key == dies_at and marker.exists():
            marker.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return "ABCD"[(grey + request.random().randrange(4)) % 4]
    return answer
"""


@pytest.fixture(scope="module")
def ray():
    instance, _ = session.connect(session.LOCAL)
    yield instance
    instance.shutdown()


def replies(folder):
    lines = [json.loads(line) for line in (folder / "replies.jsonl").read_text().splitlines()]
    return sorted((line["request"], line["status"], line["reply"]) for line in lines)


@pytest.mark.slow
def test_a_local_instance_stays_on_loopback(ray):
    children = psutil.Process().children(recursive=True)
    assert not any("dashboard/dashboard.py" in " ".join(child.cmdline()) for child in children)
    listening = set()
    for child in children:
        for connection in child.net_connections():
            if connection.status == "LISTEN":
                listening.add(connection.laddr.ip.removeprefix("::ffff:"))
    assert listening
    assert listening <= {"127.0.0.1", "::1"}


@pytest.mark.slow
def test_two_workers_and_a_kill_give_one_processs_results(ray, siq, clips, tmp_path):
    shutil.copy(clips / "red.mp4", siq / "siq2" / "video" / "-v3.mp4")
    (tmp_path / "mortal.py").write_text(MODEL)
    arguments = {"folder": str(tmp_path), "dies_at": "-v2_q1"}
    options = {"data": siq, "model": f"python:{tmp_path / 'mortal.py'}:load", "model_args": arguments}
    alone = roomread.run("social_iq", out=tmp_path / "alone", **options)
    (tmp_path / "log").unlink()
    (tmp_path / "armed").touch()
    shared = roomread.run("social_iq", out=tmp_path / "shared", workers=2, **options)
    assert shared.pop("notes") == [*alone.pop("notes"), "A worker was lost on -v2."]
    assert (shared, replies(tmp_path / "shared")) == (alone, replies(tmp_path / "alone"))
    asked = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    workers = {clip: {pid for pid, key, _ in asked if key.startswith(clip)} for clip in (f"-v{n}" for n in range(6))}
    assert [len(pids) for pids in workers.values()] == [1, 1, 2, 1, 1, 1]
    assert not any(str(siq) in folder for _, _, folder in asked)
    assert roomread.run("social_iq", out=tmp_path / "shared", **options)["metrics"] == alone["metrics"]


def test_a_checkpoint_is_sent_to_workers_that_lack_it(ray, siq, tiny, tmp_path, monkeypatch, work):
    class Elsewhere(pool.Worker):
        def exists(self, path):
            return False

    monkeypatch.setattr(pool, "Worker", Elsewhere)
    options = {"data": siq, "model": tiny("qwen3_vl"), "model_args": {"dtype": "float32"}, "max_tokens": 4, "limit": 5}
    roomread.run("social_iq", out=tmp_path / "alone", **options)
    roomread.run("social_iq", out=tmp_path / "shared", workers=2, **options)
    assert replies(tmp_path / "shared") == replies(tmp_path / "alone")
    models = [json.loads((tmp_path / name / "run.json").read_text())["model"] for name in ("alone", "shared")]
    assert models[0] == models[1]
    assert work(tmp_path / "shared")["tokens_generated"] == work(tmp_path / "alone")["tokens_generated"] > 0


@pytest.mark.parametrize(
    ("by_node", "workers", "expected"),
    [([8], 2, 4), ([8], 3, 2), ([2], 3, 0.5), ([1], 3, 0.3333), ([], 2, 0), ([4, 4, 4], 4, 2), ([3, 3], 3, 1)],
)
def test_each_workers_share_fits_a_node(by_node, workers, expected):
    assert share(by_node, workers) == expected


@pytest.mark.parametrize("model", [str, "openai:m", "baseline:random"])
def test_what_has_no_use_for_workers_is_refused(model, siq, tmp_path):
    with pytest.raises(InputError, match="--workers"):
        roomread.run("social_iq", data=siq, model=model, workers=2, out=tmp_path / "run")
