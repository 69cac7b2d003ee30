"""Made-up items in SocialOmni's layout."""

import json
import shutil

CROSSED = [
    "A. The man said he is late.",
    "B. The woman said she is late.",
    "C.The man said hi.",
    "D. The woman said hi.",
]


def perception(number, answer="A", *, consistent=True, options=CROSSED, question="What was said from 0:01 to 0:03?"):
    metadata = {
        "people_count": "2",
        "consistency": "consistent" if consistent else "Inconsistent",
        "camera_shot": "wide",
    }
    return {
        "id": number,
        "video_path": f"video_{number}.mp4",
        "question": question,
        "options": options,
        "correct_answer": answer,
        "asr_content": "SECRET words",
        "metadata": metadata,
    }


def interaction(number, timestamp="2", *, speak=True, people=2, line="Thanks.", transcript="Here you are. Thanks."):
    return {
        "video_id": f"video_{number:04d}",
        "video_file": f"video_{number:04d}.mp4",
        "question_1": {
            "question": f"SECRET: should the woman speak at the {timestamp}th second?",
            "timestamp": timestamp,
            "option_A": "Yes",
            "option_B": "No",
            "correct_answer": "A" if speak else "B",
        },
        "question_2": {"question": "What should the woman say?", "answer": line if speak else ""},
        "metadata": {"num_people": people, "consistency": "consistent", "camera_shot": "panorama"},
        "full_asr": transcript,
    }


def write(folder, *, who=(), turns=(), clip=None):
    """`clip` is copied for every item."""
    if who:
        _write_level(folder / "data/level_1/dataset.json", who, [record["video_path"] for record in who], clip)
    if turns:
        videos = [record["video_file"] for record in turns]
        _write_level(folder / "data/level_2/annotations.json", {"data": turns}, videos, clip)
    return folder


def write_both_levels(folder, clip):
    """Five questions, of which 4 and 5 are inconsistent; and four turns at 2 s, of which only 4 should not speak."""
    who = [perception(number, consistent=number < 4) for number in range(1, 6)]
    turns = [interaction(1), interaction(2), interaction(3), interaction(4, speak=False, people=3)]
    return write(folder, who=who, turns=turns, clip=clip)


def grader(name, **grade_by_line):
    """A judge that gives each line its grade, and any other line 0."""

    def judge(request):
        line = request.text.split("Proposed line: ")[-1].split("\n")[0]
        return grade_by_line.get(line, "0")

    judge.name = name
    return judge


def _write_level(annotations, document, videos, clip):
    video_folder = annotations.with_name("videos")
    video_folder.mkdir(parents=True, exist_ok=True)
    annotations.write_text(json.dumps(document))
    if clip:
        for video in videos:
            shutil.copy(clip, video_folder / video)
