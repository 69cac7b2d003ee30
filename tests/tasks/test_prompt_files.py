"""Replacing a task's prompts with `--prompt`."""

import pytest

from roomread import InputError, Text, Video


def test_a_prompt_file_places_the_media_and_replaces_the_rubric(asked, mime, tmp_path):
    prompt = tmp_path / "prompt.txt"
    seen = []
    prompt.write_text('[mimeqa]\n{question} As {"a": 1}.{media}\n[judge]\nIs {candidate} {reference}?')

    def judge(request):
        seen.append(request.text)
        return "no"

    requests, _ = asked("mimeqa", mime, "{reference}", prompt=prompt, judge=judge)
    assert requests["0001-2"].parts[0] == Text('Is mime 1 kind? As {"a": 1}.')
    assert isinstance(requests["0001-2"].parts[1], Video)
    assert "Is {reference} A rope.?" in seen


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{media} Go.", "{question} is missing"),
        ("{question} {reference_answer}", "unknown placeholder '{reference_answer}'"),
        ("[mimqa]\n{question}", "Did you mean 'mimeqa'"),
    ],
)
def test_a_bad_prompt_file_is_named_with_its_fault(asked, mime, tmp_path, text, message):
    (tmp_path / "prompt.txt").write_text(text)
    with pytest.raises(InputError, match=f"prompt.txt.*{message}"):
        asked("mimeqa", mime, prompt=tmp_path / "prompt.txt")
