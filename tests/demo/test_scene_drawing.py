"""A generated clip shows what its answers say."""

import numpy as np
import pytest
from PIL import ImageColor

from roomread.demo.clips import SCENES, draw


def horizontal_position(scene, progress):
    """The mean column of the pixels in the object's colour."""
    pixels = np.asarray(draw(scene, progress))
    is_object = (pixels == ImageColor.getrgb(scene.colour)).all(axis=-1)
    _, columns = np.nonzero(is_object)
    return columns.mean()


@pytest.mark.parametrize("scene", SCENES)
def test_the_object_moves_the_way_that_the_answer_says(scene):
    moves_right = horizontal_position(scene, 1) > horizontal_position(scene, 0)
    assert moves_right == ("right" in scene.questions()[2][3])


@pytest.mark.parametrize("scene", SCENES)
def test_the_sky_is_dark_if_the_answer_says_night(scene):
    sky = np.asarray(draw(scene, 0))[:10]
    assert (sky.mean() < 100) == ("night" in scene.questions()[3][3])
