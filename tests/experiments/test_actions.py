"""PoseC3D's action labels, from heatmaps to the table that MimeQA reads."""

import csv
import functools
import hashlib
import http.server
import json
import math
import runpy
import shutil
import threading

import numpy as np
import pytest
import torch
import transformers as tf

import roomread
from roomread import InputError
from roomread.experiments.action_labels import heatmaps, weights
from roomread.experiments.action_labels.network import PoseC3D
from roomread.experiments.action_labels.windows import Windows, label_clip
from roomread.media import timeline_of


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Seeded weights, and a detector whose every query is a person."""
    root = tmp_path_factory.mktemp("actions")
    torch.manual_seed(0)
    torch.save({"state_dict": PoseC3D().state_dict()}, root / "posec3d.pth")
    tower = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = tf.YolosConfig(
        **tower, intermediate_size=16, image_size=[32, 32], num_detection_tokens=3, id2label={0: "person"}
    )
    detector = tf.YolosForObjectDetection(config)
    detector.class_labels_classifier.layers[-1].bias.data = torch.tensor([2.0, 0.0])
    detector.save_pretrained(root / "detector")
    tf.YolosImageProcessor(size={"height": 32, "width": 32}).save_pretrained(root / "detector")
    for name, joints in (("pose", 17), ("mpii", 16)):
        backbone = tf.VitPoseBackboneConfig(**tower, image_size=[64, 48], out_indices=[1])
        pose = tf.VitPoseForPoseEstimation(tf.VitPoseConfig(backbone_config=backbone, num_labels=joints))
        pose.head.conv.bias.data += 0.5
        pose.save_pretrained(root / name)
        tf.VitPoseImageProcessor(size={"height": 64, "width": 48}).save_pretrained(root / name)
    return {"weights": root / "posec3d.pth", "detector": root / "detector", "pose": root / "pose"}


@pytest.mark.slow
@pytest.mark.parametrize("case", ["a", "b"])
def test_the_reference_values(case, shared, tmp_path):
    folder = shared / "posec3d"
    given = np.load(folder / f"case-{case}.npz")
    expected = json.loads((folder / f"case-{case}.json").read_text())
    points = given["keypoints"]
    scores = given["scores"]
    assert heatmaps.sample_frames(points.shape[1], 10).ravel().tolist() == expected["frame_indices"]
    first = next(heatmaps.volumes(points, scores, 10, None))
    assert first.sum(axis=(1, 2, 3), dtype=float) == pytest.approx(expected["heatmap_sums"], rel=1e-4)
    torch.save(runpy.run_path(folder / "weights.py")["weights"](expected["seed"]), tmp_path / "seeded.pth")
    probabilities = roomread.action_probabilities(points, scores, weights=tmp_path / "seeded.pth")
    assert probabilities == pytest.approx(expected["probabilities"], abs=1e-4)


def test_a_heatmap_on_paper():
    # The joints span 100 to 151.2, so the square runs from 93 to 157, and is 64 pixels wide as it is.
    points = np.zeros((1, 1, 17, 2), np.float32)
    points[0, 0, :2] = [[100, 100], [151.2, 151.2]]
    scores = np.zeros((1, 1, 17), np.float32)
    scores[0, 0, 0] = 0.5
    (volume,) = heatmaps.volumes(points, scores, 1, None)
    assert volume[0, 0, 7, 6:9] == pytest.approx([0.5 * math.exp(-1 / 0.72), 0.5, 0.5 * math.exp(-1 / 0.72)])
    assert np.count_nonzero(volume[0, 0]) == 16
    assert not volume[1:].any()


@pytest.mark.parametrize("count", [48, 49, 70, 95, 96, 1000])
def test_a_view_runs_forward_within_its_clip(count):
    frames = heatmaps.sample_frames(count, 10)
    assert frames.min() >= 0
    assert frames.max() < count
    assert (np.diff(frames) > 0).all()


class TrainingLog:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w"), {"history": np.arange(3.0)}


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_checkpoints_code_is_not_run(is_zip, models, tmp_path):
    content = {**torch.load(models["weights"]), "message_hub": {"loss": TrainingLog(tmp_path / "sprung")}}
    torch.save(content, tmp_path / "full.pth", _use_new_zipfile_serialization=is_zip)
    loaded = weights.load_network(tmp_path / "full.pth").state_dict()
    assert torch.equal(loaded["cls_head.fc_cls.weight"], content["state_dict"]["cls_head.fc_cls.weight"])
    assert not (tmp_path / "sprung").exists()


def test_a_download_is_checked(models, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    checksum = hashlib.sha256(models["weights"].read_bytes()).hexdigest()[:8]
    for name in (checksum, "00000000"):
        shutil.copy(models["weights"], tmp_path / f"net-{name}.pth")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/net-"
        assert weights.weights_file(f"{address}{checksum}.pth").read_bytes() == models["weights"].read_bytes()
        with pytest.raises(InputError, match="invalid hash"):
            weights.weights_file(f"{address}00000000.pth")
        server.shutdown()
    with pytest.raises(InputError, match="SHA-256 does not start with 00000000"):
        weights.weights_file(tmp_path / "net-00000000.pth")


def test_wrong_models_are_refused_before_a_clip_is_read(models, tmp_path):
    (tmp_path / "broken.mp4").write_text("no clip")
    (tmp_path / "page.pth").write_text("<html>")
    tensors = torch.load(models["weights"])["state_dict"]
    torch.save({**tensors, "cls_head.fc_cls.bias": torch.zeros(120)}, tmp_path / "ntu120.pth")
    for change, message in (
        ({"weights": tmp_path / "none.pth"}, "no such file"),
        ({"weights": tmp_path / "page.pth"}, "no checkpoint"),
        ({"weights": tmp_path / "ntu120.pth"}, r"has cls_head.fc_cls.bias as \[120\]"),
        ({"pose": models["pose"].with_name("mpii")}, "has 16 joints"),
        ({"detector": models["pose"]}, "no class `person`"),
    ):
        with pytest.raises(InputError, match=message):
            roomread.actions(tmp_path, out=tmp_path / "actions.csv", **{**models, **change})
    assert not (tmp_path / "actions.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fps": 0}, "--fps 0: give a number above 0 and up to 60"),
        ({"window": "long"}, "--window 'long': give a number"),
        ({"threshold": None}, "--threshold None: give a number"),
        ({"people": 1.5}, "--people 1.5: give a whole number"),
        ({"limit": True}, "--limit True: give a whole number above 0."),
        ({"all_views": "no"}, "--all-views 'no': give True or False"),
        ({"draw": True}, "--draw True: give a path"),
        ({"out": None}, "--out None: give a path"),
        ({"windows": 3}, "unknown option 'windows'. Did you mean 'window'"),
    ],
)
def test_a_bad_argument_is_named(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        roomread.actions(tmp_path, **{"out": tmp_path / "actions.csv", **arguments})


def test_a_window_with_nobody_gets_no_label(clips):
    poses = np.ones((8, 2, 17, 3), np.float32)
    poses[4:6] = 0
    always_clapping = np.eye(60)[9]
    labels = label_clip(clips / "base.mp4", poses, Windows(1, 1, 2), lambda *_: always_clapping)
    assert labels == [(0, 2, "clapping", 1), (3, 4, "clapping", 1)]


@pytest.mark.slow
def test_the_table_resumes_and_reaches_the_prompts(models, mime, tmp_path, cli, asked):
    out = tmp_path / "labels" / "actions.csv"
    model_flags = [f"--{name}={path}" for name, path in models.items()]
    command = ["actions", mime, "--out", out, "--fps", 1, "--window", 4, *model_flags]
    assert cli(*command, "--limit", 1, "--draw", tmp_path / "drawn").status == 0
    (drawn,) = (tmp_path / "drawn").iterdir()
    assert len(timeline_of(drawn).frame_seconds) == 4

    (row,) = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
    out.write_text(out.read_text().replace(row["label"], "a corrected label"))
    assert cli(*command).status == 0
    assert "another fps" in cli(*command, "--fps", 2).err

    requests, _ = asked("mimeqa", mime, lambda request: "a", inputs="none", settings={"actions": str(out)})
    texts = [request.text for request in requests.values()]
    assert any("a corrected label" in text for text in texts)
    assert not any("(none)" in text for text in texts)


def test_a_broken_clip_fails_alone_and_nobody_is_no_failure(models, clips, tmp_path):
    shutil.copy(clips / "base.mp4", tmp_path / "empty.mp4")
    (tmp_path / "broken.mp4").write_text("no clip")
    for _ in range(2):
        report = roomread.actions(tmp_path, out=tmp_path / "actions.csv", threshold=1, fps=1, **models)
        assert not report["complete"]
        assert list(report["failed"]) == ["broken.mp4"]
        assert report["rows"] == 0
        assert "Nobody was found in 1" in report["notes"][1]
