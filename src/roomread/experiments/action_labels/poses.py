"""Finding people and their joints in frames, with a detector and a pose model from transformers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image, ImageDraw

from roomread.errors import InputError, one_line
from roomread.experiments.action_labels.heatmaps import JOINTS, Floats
from roomread.models.hf.checkpoint import Checkpoint, find_checkpoint
from roomread.models.hf.weights import whole_weights

_PAIRS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO_JOINTS = ["nose", *(side + joint for joint in _PAIRS for side in "lr")]
_BONES = [(0, 1), (0, 2), (1, 3), (2, 4), (5, 6), (5, 11), (6, 12), (11, 12)]
_BONES += [(joint, joint + 2) for joint in (5, 6, 7, 8, 11, 12, 13, 14)]
_LEAST_DRAWN_SCORE = 0.3


class PoseEstimator:
    def __init__(self, detector: str, pose: str, device: str, *, threshold: float, most_people: int) -> None:
        self._device, self._threshold, self._most_people = device, threshold, most_people
        finder, poser = find_checkpoint(detector), find_checkpoint(pose)
        _check_joints(poser)
        labels = finder.read("config.json").get("id2label", {})
        self._person_ids = [int(number) for number, name in labels.items() if name.casefold() == "person"]
        if not self._person_ids:
            raise InputError(f"--detector {detector} has no class `person`. Give a detector that was trained on COCO.")
        self._pose_processor, self._pose = self._load("--pose", poser, transformers.VitPoseForPoseEstimation)
        self._processor, self._detector = self._load("--detector", finder, transformers.AutoModelForObjectDetection)
        self.identity = {"detector": whole_weights(finder).fingerprint(), "pose": whole_weights(poser).fingerprint()}

    def _load(self, option: str, checkpoint: Checkpoint, kind: Any) -> tuple[Any, Any]:
        whole_weights(checkpoint).tensors()
        try:
            processor = transformers.AutoImageProcessor.from_pretrained(checkpoint.folder)
            return processor, kind.from_pretrained(checkpoint.folder, dtype=torch.float32).to(self._device).eval()
        except Exception as error:  # transformers raises many types of error for an unreadable checkpoint
            raise InputError(f"{option} {checkpoint.name}: cannot be loaded ({one_line(error)}).") from None

    @torch.inference_mode()
    def __call__(self, images: Sequence[Image.Image]) -> Floats:
        """Each joint's x, y and score, shaped (frames, people, 17, 3), and zero where there are fewer people."""
        poses = np.zeros((len(images), self._most_people, JOINTS, 3), np.float32)
        boxes = {at: own for at, own in enumerate(self._boxes(images)) if own}
        if not boxes:
            return poses
        inputs = self._pose_processor([images[at] for at in boxes], boxes=list(boxes.values()), return_tensors="pt")
        pixels = inputs["pixel_values"].to(self._device)
        # ViTPose+ has an expert for each dataset, and COCO's is the first.
        outputs = self._pose(pixels, dataset_index=pixels.new_zeros(len(pixels), dtype=torch.long))
        found = self._pose_processor.post_process_pose_estimation(outputs, boxes=list(boxes.values()))
        for at, people in zip(boxes, found, strict=True):
            for slot, person in enumerate(people):
                poses[at, slot] = np.column_stack([person["keypoints"], person["scores"]])
        return poses

    def _boxes(self, images: Sequence[Image.Image]) -> list[list[list[float]]]:
        """The boxes (x, y, width, height) of the largest people in each frame, who are more likely performers than
        audience.
        """
        outputs = self._detector(**self._processor(list(images), return_tensors="pt").to(self._device))
        sizes, every = [image.size[::-1] for image in images], []
        for found in self._processor.post_process_object_detection(outputs, self._threshold, target_sizes=sizes):
            labelled = zip(found["boxes"].tolist(), found["labels"].tolist(), strict=True)
            boxes = [[x, y, right - x, low - y] for (x, y, right, low), label in labelled if label in self._person_ids]
            every.append(sorted(boxes, key=lambda box: -box[2] * box[3])[: self._most_people])
        return every


def _check_joints(checkpoint: Checkpoint) -> None:
    config = checkpoint.read("config.json")
    if config.get("model_type") != "vitpose":
        raise InputError(f"--pose {checkpoint.name} is no ViTPose model. Give one with COCO's 17 joints.")
    labels = [name for _, name in sorted(config.get("id2label", {}).items(), key=lambda pair: int(pair[0]))]
    names = [re.sub(r"(?<=^l)eft|(?<=^r)ight|[\W_]", "", label.casefold()) for label in labels]
    if names not in (_COCO_JOINTS, [f"label{number}" for number in range(JOINTS)]):
        raise InputError(
            f"--pose {checkpoint.name} has {len(labels)} joints ({', '.join(labels[:4])}, ...). "
            "Give a model with COCO's 17, from the nose to the right ankle."
        )


def with_skeletons(image: Image.Image, people: Floats) -> Image.Image:
    pen = ImageDraw.Draw(drawn := image.copy())
    for joints in people:
        for ends in (joints[list(bone)] for bone in _BONES):
            if ends[:, 2].min() >= _LEAST_DRAWN_SCORE:
                pen.line(ends[:, :2].ravel().tolist(), fill="#00e5ff", width=3)
        for x, y, score in joints[joints[:, 2] > 0].tolist():
            pen.ellipse((x - 3, y - 3, x + 3, y + 3), fill="#ffd400" if score >= _LEAST_DRAWN_SCORE else "#d55e00")
    return drawn
