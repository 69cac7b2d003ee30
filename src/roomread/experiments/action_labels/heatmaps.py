"""PoseC3D's input: a volume of heatmaps, one channel for each joint, cropped to the people."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

JOINTS = 17
VIEW_FRAMES = 48
#: The order of COCO's joints in a mirror: the nose, and then each pair swapped.
MIRRORED_JOINTS = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]

#: A heatmap's side and a joint's standard deviation in it, in pixels.
_SIDE = 64
_SIGMA = 0.6
_LEAST_SCORE = 1e-4
#: The crop is this much larger than the people, who must span at least so many pixels each way.
_MARGIN = 1.25
_LEAST_EXTENT = 10
_SEED = 255

Floats = NDArray[np.float32]


def sample_frames(count: int, views: int) -> NDArray[np.int64]:
    """The frames of each view, shaped (views, 48), drawn as the checkpoint's authors drew them for testing."""
    random = np.random.RandomState(_SEED)
    steps = np.arange(VIEW_FRAMES)

    def frames_of(view: int) -> NDArray[np.int64]:
        if count < VIEW_FRAMES:  # The clip is looped.
            start = view if count < views else view * count // views
            return (steps + start) % count
        if count < 2 * VIEW_FRAMES:  # Some frames are skipped.
            skipped = random.choice(VIEW_FRAMES + 1, count - VIEW_FRAMES, replace=False)
            return steps + (skipped[None] <= steps[:, None]).sum(axis=1)
        # One frame is drawn from each of 48 equal parts.
        edges = np.arange(VIEW_FRAMES + 1) * count // VIEW_FRAMES
        return edges[:-1] + random.randint(np.diff(edges))

    return np.stack([frames_of(view) for view in range(views)])


def volumes(keypoints: Floats, scores: Floats, views: int, image_size: tuple[int, int] | None) -> Iterator[Floats]:
    """Each view, shaped (17, 48, 64, 64). `keypoints` is (people, frames, 17, 2), and zero where nobody is."""
    frames_by_view = sample_frames(keypoints.shape[1], views)
    points = _cropped(keypoints[:, frames_by_view], image_size)
    for view, frames in enumerate(frames_by_view):
        volume = np.zeros((VIEW_FRAMES, JOINTS, _SIDE, _SIDE), np.float32)
        for person_points, person_scores in zip(points[:, view], scores[:, frames], strict=True):
            across = _gaussian(person_points[..., 0])
            down = _gaussian(person_points[..., 1])
            down *= np.where(person_scores < _LEAST_SCORE, 0, person_scores)[..., None]
            np.maximum(volume, down[..., :, None] * across[..., None, :], out=volume)
        yield volume.transpose(1, 0, 2, 3)


def _cropped(points: Floats, image_size: tuple[int, int] | None) -> Floats:
    """The points in a 64 by 64 picture of the square around them. People too small for one keep the whole image."""
    known_by_axis = [axis[axis != 0] for axis in np.moveaxis(points, -1, 0)]
    are_large_enough = all(axis.size and np.ptp(axis) >= _LEAST_EXTENT for axis in known_by_axis)
    if are_large_enough:
        low = np.array([axis.min() for axis in known_by_axis])
        high = np.array([axis.max() for axis in known_by_axis])
        centre = (low + high) / 2
        reach = (high - low).max() / 2 * _MARGIN
        corner = np.trunc(centre - reach)
        size = np.trunc(centre + reach) - corner
        points = np.where(points == 0, 0, points - corner)
    elif image_size:
        height, width = image_size
        size = np.array([width, height])
    else:
        size = np.full(2, 2 * max(1, np.abs(points).max()))
    # The shorter side is scaled to 64, and the longer one is cut to its middle.
    scaled_size = np.floor(size.astype(float) * _SIDE / size.min() + 0.5)
    scale = (scaled_size / size).astype(np.float32)
    offset = (scaled_size - _SIDE) // 2
    return (points * scale - offset).astype(np.float32)


def _gaussian(centres: Floats) -> Floats:
    """Along one axis, cut off at three standard deviations."""
    pixels = np.arange(_SIDE, dtype=np.float32)
    centres = centres[..., None]
    is_near = (np.trunc(centres - 3 * _SIGMA) <= pixels) & (pixels <= np.trunc(centres + 3 * _SIGMA))
    heights = np.exp(-((pixels - centres) ** 2) / (2 * _SIGMA**2))
    return np.where(is_near, heights, 0).astype(np.float32)
