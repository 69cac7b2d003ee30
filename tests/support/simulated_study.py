"""An imported study of emotions and valence, and a model with some skill at it."""

import random
import re

import roomread
from roomread.tasks.emotion.labels import STUDY_LABELS

from support import study_data


def import_study(folder, people, **options):
    study_data.psychopy(study_data.lines(folder / "study"), study_data.answers(people))
    roomread.import_emotion(folder / "study", out=folder / "dataset", scales={"valence": "1:9"}, **options)
    return folder / "dataset"


def simulated(skill, asked_keys=None):
    """A model that is right with the chance `skill`, or half of it without the transcript. It rates by position."""

    def answer(request):
        if asked_keys is not None:
            asked_keys.append(request.key)
        dialogue, number = re.match(r"(\w+)-(\d)", request.key).groups()
        if "Rate the valence" in request.text:
            return f"{int(number) * 2} out of 9"
        draw = random.Random(request.key + request.text + str(skill))
        chance = skill if "conversation so far" in request.text else skill / 2
        if draw.random() < chance:
            return study_data.truth((dialogue, int(number), "recognition"))
        return draw.choice(STUDY_LABELS.names)

    return answer
