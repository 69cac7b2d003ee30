"""Generated clips in MimeQA's layout. Each answer is a parameter of the drawing."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

from roomread.demo.folders import claim, write_once

_WIDTH = 480
_HEIGHT = 360
_GROUND = 320
_FPS = 8
_SECONDS = 4
_NIGHT_SKY = "#0b1030"


class Question(NamedTuple):
    text: str
    type: str
    timestamp: str
    answer: str


@dataclass(frozen=True)
class Scene:
    colour: str
    shape: str
    happy: bool
    rightwards: bool
    night: bool

    def questions(self) -> list[Question]:
        span = f"(0.0, {_SECONDS:.1f})"
        colour = f"The {self.shape} is {self.colour}."
        mood = "Happy." if self.happy else "Sad."
        direction = "To the right." if self.rightwards else "To the left."
        time_of_day = "At night." if self.night else "By day."
        return [
            Question(f"What colour is the {self.shape}?", "Object Recognition", span, colour),
            Question("Does the figure look happy or sad?", "Affect Recognition", span, mood),
            Question("Does the figure walk to the left or to the right?", "Temporal Reasoning", span, direction),
            Question("Does the story take place by day or at night?", "Working Memory", "", time_of_day),
        ]


SCENES = (
    Scene("red", "ball", happy=True, rightwards=True, night=False),
    Scene("blue", "box", happy=False, rightwards=False, night=False),
    Scene("green", "ball", happy=False, rightwards=True, night=True),
    Scene("orange", "box", happy=True, rightwards=False, night=True),
    Scene("purple", "ball", happy=True, rightwards=False, night=False),
    Scene("red", "box", happy=False, rightwards=True, night=True),
)


def write_clips(folder: Path, scenes: tuple[Scene, ...] = SCENES) -> None:
    claim(folder, "mimeqa")
    with (folder / "metadata.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["file_name", "question", "question_type", "timestamp", "reference_answer"])
        for number, scene in enumerate(scenes, 1):
            path = folder / "videos" / f"generated{number}.mp4"
            steps = _FPS * _SECONDS
            frames = [draw(scene, step / (steps - 1)) for step in range(steps)]
            write_once(path, frames, fps=_FPS)
            for question in scene.questions():
                table.writerow([f"videos/{path.name}", *question])


def draw(scene: Scene, progress: float) -> Image.Image:
    """A stick figure that carries something across the picture."""
    image = Image.new("RGB", (_WIDTH, _HEIGHT), _NIGHT_SKY if scene.night else "#cfeaff")
    pen = ImageDraw.Draw(image)
    _draw_background(pen, is_night=scene.night)
    ink = "white" if scene.night else "black"
    direction = 1 if scene.rightwards else -1
    x = _WIDTH / 2 + direction * (progress * 230 - 160)
    stride = 12 + 26 * abs(progress * 4 % 1 * 2 - 1)
    trunk = (x, 170, x, 250)
    legs = [(x, 250, x - stride, _GROUND), (x, 250, x + stride, _GROUND)]
    arms = (x - direction * 35, 240, x, 195, x + direction * 60, 215)
    for line in (trunk, *legs, arms):
        pen.line(line, fill=ink, width=7)
    _draw_head(pen, x, ink, is_happy=scene.happy)
    thing_x = x + direction * 98
    draw_thing = pen.ellipse if scene.shape == "ball" else pen.rectangle
    draw_thing((thing_x - 42, 175, thing_x + 42, 259), fill=scene.colour)
    return image


def _draw_background(pen: ImageDraw.ImageDraw, *, is_night: bool) -> None:
    pen.rectangle((0, _GROUND, _WIDTH, _HEIGHT), fill="#333333" if is_night else "#b9b2a5")
    pen.circle((430, 45), 30, fill="#f4f4e0" if is_night else "gold")
    if is_night:
        pen.circle((416, 37), 27, fill=_NIGHT_SKY)  # It makes the moon a crescent.
        for star in range(14):
            pen.circle((20 + star * 27, 12 + star * 37 % 45), 2, fill="white")


def _draw_head(pen: ImageDraw.ImageDraw, x: float, ink: str, *, is_happy: bool) -> None:
    pen.circle((x, 120), 54, fill="#ffe2b8", outline=ink, width=4)
    for eye_x in (x - 19, x + 19):
        pen.circle((eye_x, 105), 6, fill="black")
    if is_happy:
        pen.arc((x - 30, 105, x + 30, 155), 10, 170, fill="black", width=6)
    else:
        pen.arc((x - 28, 133, x + 28, 175), 195, 345, fill="black", width=6)
