"""Generated clips in MimeQA's layout. Each answer is a parameter of the drawing."""

import csv
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from roomread.demo.folders import claim, write_once

_WIDTH, _HEIGHT, _FPS, _SECONDS = 480, 360, 8, 4
_GROUND = 320


@dataclass(frozen=True)
class Scene:
    colour: str
    shape: str
    happy: bool
    rightwards: bool
    night: bool

    def questions(self) -> list[tuple[str, str, str, str]]:
        """Each question with its type, timestamp and answer."""
        span = f"(0.0, {_SECONDS:.1f})"
        side = "right" if self.rightwards else "left"
        return [
            (f"What colour is the {self.shape}?", "Object Recognition", span, f"The {self.shape} is {self.colour}."),
            ("Does the figure look happy or sad?", "Affect Recognition", span, "Happy." if self.happy else "Sad."),
            ("Does the figure walk to the left or to the right?", "Temporal Reasoning", span, f"To the {side}."),
            (
                "Does the story take place by day or at night?",
                "Working Memory",
                "",
                "At night." if self.night else "By day.",
            ),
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
            write_once(path, [draw(scene, step / (steps - 1)) for step in range(steps)], fps=_FPS)
            table.writerows([f"videos/{path.name}", *question] for question in scene.questions())


def draw(scene: Scene, progress: float) -> Image.Image:
    """A stick figure that carries something across the picture."""
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "#0b1030" if scene.night else "#cfeaff")
    pen, ink = ImageDraw.Draw(image), "white" if scene.night else "black"
    pen.rectangle((0, _GROUND, _WIDTH, _HEIGHT), fill="#333333" if scene.night else "#b9b2a5")
    pen.circle((430, 45), 30, fill="#f4f4e0" if scene.night else "gold")
    if scene.night:
        pen.circle((416, 37), 27, fill="#0b1030")
        for star in range(14):
            pen.circle((20 + star * 27, 12 + star * 37 % 45), 2, fill="white")
    way = 1 if scene.rightwards else -1
    x = _WIDTH / 2 + way * (progress * 230 - 160)
    stride = 12 + 26 * abs(progress * 4 % 1 * 2 - 1)
    for limb in ((x, 170, x, 250), (x, 250, x - stride, _GROUND), (x, 250, x + stride, _GROUND)):
        pen.line(limb, fill=ink, width=7)
    pen.line((x - way * 35, 240, x, 195, x + way * 60, 215), fill=ink, width=7)
    pen.circle((x, 120), 54, fill="#ffe2b8", outline=ink, width=4)
    for eye in (x - 19, x + 19):
        pen.circle((eye, 105), 6, fill="black")
    if scene.happy:
        pen.arc((x - 30, 105, x + 30, 155), 10, 170, fill="black", width=6)
    else:
        pen.arc((x - 28, 133, x + 28, 175), 195, 345, fill="black", width=6)
    held = x + way * 98
    (pen.ellipse if scene.shape == "ball" else pen.rectangle)((held - 42, 175, held + 42, 259), fill=scene.colour)
    return image
