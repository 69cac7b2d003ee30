"""A generated conversation in SocialOmni's layout: one figure talks, falls silent, and the other answers."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from roomread.demo.folders import claim, write_once
from roomread.media import SAMPLE_RATE

TARGET = "the blue figure on the right"
DUE_SECONDS = 4
_FPS, _SECONDS = 8, 7
#: Each speaker's colour, place, pitch, and the seconds from and to which they talk.
_SPEAKERS = (("firebrick", 130, 140, 0.0, 3.3), ("royalblue", 350, 220, DUE_SECONDS + 0.2, _SECONDS))


def write_conversation(folder: Path) -> None:
    claim(folder, "socialomni")
    level = folder / "data" / "level_2"
    frames = [draw(step / _FPS) for step in range(_FPS * _SECONDS)]
    write_once(level / "videos" / "generated.mp4", frames, fps=_FPS, sound=voices())
    item = {
        "video_id": "video_0001",
        "video_file": "generated.mp4",
        "question_1": {"timestamp": str(DUE_SECONDS), "correct_answer": "A"},
        "question_2": {"question": f"What should {TARGET} say?", "answer": "Mm-hm."},
        "metadata": {"num_people": 2},
    }
    (level / "annotations.json").write_text(json.dumps({"data": [item]}, indent=2), encoding="utf-8")


def voices() -> NDArray[np.float64]:
    """A hum for each speaker, which swells four times a second as syllables do."""
    time = np.arange(_SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    hums = (np.sin(2 * np.pi * pitch * time) * ((time >= start) & (time < end)) for *_, pitch, start, end in _SPEAKERS)
    return np.asarray(sum(hums) * (0.2 + 0.1 * np.sin(2 * np.pi * 4 * time)))


def draw(seconds: float) -> Image.Image:
    image = Image.new("RGB", (480, 360), "#f3eee4")
    pen = ImageDraw.Draw(image)
    for colour, x, _, start, end in _SPEAKERS:
        pen.rounded_rectangle((x - 65, 235, x + 65, 400), 40, fill=colour)
        pen.circle((x, 175), 58, fill="#ffe2b8", outline="black", width=4)
        for eye in (x - 20, x + 20):
            pen.circle((eye + (8 if x < 240 else -8), 160), 6, fill="black")
        talking = start <= seconds < end
        opening = 8 + 8 * (int(seconds * _FPS) % 2) if talking else 2
        pen.ellipse((x - 20, 200 - opening, x + 20, 200 + opening), fill="black")
        if talking:
            pen.polygon([(x - 12, 85), (x + 12, 85), (x, 110)], fill="black")
            pen.rounded_rectangle((x - 80, 25, x + 80, 88), 20, fill="white", outline="black", width=3)
            pen.text((x, 56), "bla bla bla", fill="black", anchor="mm", font_size=28)
    return image
