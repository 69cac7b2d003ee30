"""Finding people and their joints in frames, with a detector and a pose model from transformers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image, ImageDraw

from roomread.errors import InputError, one_line
from roomread.experiments.action_labels.heatmaps import JOINTS, Floats
from roomread.models.hf.checkpoint import Checkpoint, find_checkpoint
from roomread.models.hf.weights import whole_weights

_PAIRED_JOINTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO_JOINTS = ["nose"] + [side + joint for joint in _PAIRED_JOINTS for side in "lr"]
_UNNAMED_JOINTS = [f"label{number}" for number in range(JOINTS)]
_HEAD_AND_TRUNK = [(0, 1), (0, 2), (1, 3), (2, 4), (5, 6), (5, 11), (6, 12), (11, 12)]
_LIMBS = [(5, 7), (6, 8), (7, 9), (8, 10), (11, 13), (12, 14), (13, 15), (14, 16)]

_LEAST_SURE_SCORE = 0.3
_BONE_COLOUR = "#00e5ff"
_SURE_JOINT_COLOUR = "#ffd400"
_UNSURE_JOINT_COLOUR = "#d55e00"
_JOINT_RADIUS = 3

#: Its x, y, width and height.
_Box = list[float]


class PoseEstimator:
    def __init__(self, detector: str, pose: str, device: str, *, threshold: float, most_people: int) -> None:
        self._device = device
        self._threshold = threshold
        self._most_people = most_people
        detector_checkpoint = find_checkpoint(detector)
        pose_checkpoint = find_checkpoint(pose)
        _check_joints(pose_checkpoint)
        self._person_ids = _person_ids(detector_checkpoint)
        if not self._person_ids:
            raise InputError(f"--detector {detector} has no class `person`. Give a detector that was trained on COCO.")
        self._pose_processor, self._pose_model = _load(
            "--pose", pose_checkpoint, transformers.VitPoseForPoseEstimation, device
        )
        self._detector_processor, self._detector = _load(
            "--detector", detector_checkpoint, transformers.AutoModelForObjectDetection, device
        )
        self.identity = {
            "detector": whole_weights(detector_checkpoint).fingerprint(),
            "pose": whole_weights(pose_checkpoint).fingerprint(),
        }

    @torch.inference_mode()
    def __call__(self, images: Sequence[Image.Image]) -> Floats:
        """Each joint's x, y and score, shaped (frames, people, 17, 3), and zero where there are fewer people."""
        poses = np.zeros((len(images), self._most_people, JOINTS, 3), np.float32)
        boxes_by_frame = self._find_people(images)
        frames = [frame for frame, boxes in enumerate(boxes_by_frame) if boxes]
        if not frames:
            return poses
        boxes = [boxes_by_frame[frame] for frame in frames]
        inputs = self._pose_processor([images[frame] for frame in frames], boxes=boxes, return_tensors="pt")
        pixels = inputs["pixel_values"].to(self._device)
        # ViTPose+ has an expert for each dataset, and COCO's is the first.
        outputs = self._pose_model(pixels, dataset_index=pixels.new_zeros(len(pixels), dtype=torch.long))
        people_by_frame = self._pose_processor.post_process_pose_estimation(outputs, boxes=boxes)
        for frame, people in zip(frames, people_by_frame, strict=True):
            for slot, person in enumerate(people):
                poses[frame, slot] = np.column_stack([person["keypoints"], person["scores"]])
        return poses

    def _find_people(self, images: Sequence[Image.Image]) -> list[list[_Box]]:
        inputs = self._detector_processor(list(images), return_tensors="pt").to(self._device)
        sizes = [(image.height, image.width) for image in images]
        detections = self._detector_processor.post_process_object_detection(
            self._detector(**inputs), self._threshold, target_sizes=sizes
        )
        return [self._largest_people(detected) for detected in detections]

    def _largest_people(self, detected: Mapping[str, torch.Tensor]) -> list[_Box]:
        """The largest people in a frame are more likely performers than audience."""
        boxes = []
        for corners, label in zip(detected["boxes"].tolist(), detected["labels"].tolist(), strict=True):
            if label in self._person_ids:
                left, top, right, bottom = corners
                boxes.append([left, top, right - left, bottom - top])
        boxes.sort(key=_area, reverse=True)
        return boxes[: self._most_people]


def with_skeletons(image: Image.Image, people: Floats) -> Image.Image:
    drawn = image.copy()
    pen = ImageDraw.Draw(drawn)
    for joints in people:
        for bone in _HEAD_AND_TRUNK + _LIMBS:
            ends = joints[list(bone)]
            if ends[:, 2].min() >= _LEAST_SURE_SCORE:
                pen.line(ends[:, :2].ravel().tolist(), fill=_BONE_COLOUR, width=3)
        for x, y, score in joints.tolist():
            if score > 0:
                colour = _SURE_JOINT_COLOUR if score >= _LEAST_SURE_SCORE else _UNSURE_JOINT_COLOUR
                pen.ellipse((x - _JOINT_RADIUS, y - _JOINT_RADIUS, x + _JOINT_RADIUS, y + _JOINT_RADIUS), fill=colour)
    return drawn


def _area(box: _Box) -> float:
    _, _, width, height = box
    return width * height


def _load(flag: str, checkpoint: Checkpoint, model_class: Any, device: str) -> tuple[Any, Any]:
    """A checkpoint's processor and model."""
    whole_weights(checkpoint).tensors()
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(checkpoint.folder)
        model = model_class.from_pretrained(checkpoint.folder, dtype=torch.float32)
        return processor, model.to(device).eval()
    except Exception as error:  # transformers raises many types of error for an unreadable checkpoint.
        raise InputError(f"{flag} {checkpoint.name}: cannot be loaded ({one_line(error)}).") from None


def _person_ids(detector: Checkpoint) -> list[int]:
    labels = detector.read("config.json").get("id2label", {})
    return [int(number) for number, label in labels.items() if label.casefold() == "person"]


def _check_joints(checkpoint: Checkpoint) -> None:
    config = checkpoint.read("config.json")
    if config.get("model_type") != "vitpose":
        raise InputError(f"--pose {checkpoint.name} is no ViTPose model. Give one with COCO's 17 joints.")
    labels_by_id = config.get("id2label", {})
    labels = [labels_by_id[number] for number in sorted(labels_by_id, key=int)]
    if [_joint_name(label) for label in labels] not in (_COCO_JOINTS, _UNNAMED_JOINTS):
        raise InputError(
            f"--pose {checkpoint.name} has {len(labels)} joints ({', '.join(labels[:4])}, ...). "
            "Give a model with COCO's 17, from the nose to the right ankle."
        )


def _joint_name(label: str) -> str:
    """One spelling for a joint, so that `L_Eye` and `left eye` are both `leye`."""
    return re.sub(r"(?<=^l)eft|(?<=^r)ight|[\W_]", "", label.casefold())
