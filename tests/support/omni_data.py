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
    for level, name, document, records, key in (
        ("level_1", "dataset.json", who, who, "video_path"),
        ("level_2", "annotations.json", {"data": turns}, turns, "video_file"),
    ):
        if records:
            (videos := folder / "data" / level / "videos").mkdir(parents=True, exist_ok=True)
            (videos.parent / name).write_text(json.dumps(document))
            for record in records if clip else ():
                shutil.copy(clip, videos / record[key])
    return folder
