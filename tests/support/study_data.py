"""A simulated study, as Qualtrics, jsPsych and PsychoPy export it. The 7th person is careless, and the 9th stops."""

import json
import random

from roomread.tasks.emotion.labels import STUDY_LABELS

from support.files import write_csv

DIALOGUES = ("bridge", "kitchen", "office", "car", "porch", "lab")
KEYS = [(name, number, task) for name in DIALOGUES for number in (1, 2, 3) for task in ("recognition", "prediction")]
KEYS = [key for key in KEYS if key[1:] != (3, "prediction")]
CARELESS, DROPOUT = "P07", "P09"


def lines(folder):
    folder.mkdir(parents=True, exist_ok=True)
    rows = [(name, n, "AB"[n % 2], f"Words of {name} {n}.") for name in DIALOGUES for n in (1, 2, 3)]
    write_csv(folder / "lines.csv", [("dialogue", "utterance", "speaker", "text"), *rows])
    genres = [(name, ("Drama", "Comedy")[index % 2]) for index, name in enumerate(DIALOGUES)]
    write_csv(folder / "films.csv", [("dialogue", "genre"), *genres])
    return folder


def truth(key):
    return random.Random(str(key)).choice(STUDY_LABELS.names[1:8])


def answers(people=range(1, 11)):
    """By participant and then by key: the emotions, and the valence."""
    given = {}
    for name in (f"P{number:02d}" for number in people):
        draw = random.Random(name)
        for key in KEYS[:8] if name == DROPOUT else KEYS:
            chosen = {truth(key) if draw.random() < 0.7 else draw.choice(STUDY_LABELS.names) for _ in range(2)}
            emotions = ["amusement"] if name == CARELESS else sorted(chosen)
            given.setdefault(name, {})[key] = emotions, draw.randint(1, 9)
    return given


def as_ratings(given):
    """The choices as the rows of ratings.csv, without their weights."""
    rows = set()
    for name, answers_by_key in given.items():
        for (dialogue, number, task), (emotions, _) in answers_by_key.items():
            rows |= {(dialogue, str(number), task, name, emotion) for emotion in emotions}
    return rows


def as_valences(given):
    """Each dialogue, utterance, rater and valence. Only recognition asks for one."""
    rows = set()
    for name, answers_by_key in given.items():
        for (dialogue, number, task), (_, valence) in answers_by_key.items():
            if task == "recognition":
                rows.add((dialogue, str(number), name, valence))
    return rows


def check_answer(name):
    return "amusement" if name == CARELESS else "awe"


def qualtrics(path, given):
    questions = {"recognition": "What does the speaker feel?", "prediction": "What will the listener feel next?"}
    codes = ["Status", "Duration (in seconds)", "Finished", "ResponseId", "mood", "Q999"]
    words = [*codes[:4], "How do you feel?", "To show that you are paying attention, please select Awe"]
    for index, (name, number, task) in enumerate(KEYS):
        codes.append(f"Q{index}")
        words.append(f"Clip {name}, line {number}: {questions[task]}")
        if task == "recognition":
            codes.append(f"Q{index}_1")
            words.append(f"Clip {name}, line {number}: Rate the speaker - Valence")
    rows = [codes, words, [json.dumps({"ImportId": code}) for code in codes]]
    for name, answers_by_key in {"preview": given[next(iter(given))], **given}.items():
        row = [int(name == "preview"), 60 if name == CARELESS else 900, int(name != DROPOUT), name, "interest"]
        row.append(check_answer(name))
        for key in KEYS:
            emotions, valence = answers_by_key.get(key, ([], ""))
            row.append(",".join(emotions))
            if key[2] == "recognition":
                row.append(valence)
        rows.append(row)
    write_csv(path, rows)


def jspsych(folder, given):
    """A JSON file for each participant. The question follows the clip, in a trial of its own."""
    for name, answers_by_key in given.items():
        trials = [{"trial_type": "html-button-response", "stimulus": "<p>Welcome</p>", "response": 0}]
        trials.append({"trial_type": "survey-multi-select", "task": "practice", "response": {"Q0": ["pain"]}})
        for (dialogue, number, task), (emotions, valence) in answers_by_key.items():
            trials.append({"trial_type": "video-keyboard-response", "stimulus": [f"video/{dialogue}_{number}.mp4"]})
            trials.append({"trial_type": "survey-multi-select", "task": task, "response": {"Q0": emotions}})
            if task == "recognition":
                trials.append({"trial_type": "html-slider-response", "task": "valence", "response": valence})
        check = {"task": "attention", "stimulus": "Please select Awe", "response": {"Q0": [check_answer(name)]}}
        trials.append({"trial_type": "survey-multi-select", **check})
        pace = 1000 if name == CARELESS else 9000
        timed = [{**trial, "trial_index": index, "time_elapsed": index * pace} for index, trial in enumerate(trials)]
        (folder / f"{name}.json").write_text(json.dumps(timed))


def psychopy(folder, given):
    header = (
        "movie",
        "task",
        "intended",
        "trials.thisN",
        "form.response",
        "form.rt",
        "valence.response",
        "participant",
    )
    for name, answers_by_key in given.items():
        rt = 0.4 if name == CARELESS else 4
        rows = [("", "", "", "", "", "", "", name)]
        for index, (key, (emotions, valence)) in enumerate(answers_by_key.items()):
            rating = valence if key[2] == "recognition" else "None"
            rows.append((f"clips\\{key[0]}-{key[1]}.mp4", key[2], truth(key), index, str(emotions), rt, rating, name))
        rows.append(("", "catch", "", "", check_answer(name), rt, "None", name))
        write_csv(folder / f"{name}_study_2026.csv", [header, *rows])
