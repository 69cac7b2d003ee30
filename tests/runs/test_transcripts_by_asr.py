"""Which of a command's tasks get a recogniser's transcript."""

import json

import roomread

from support import omni_data, pivots_data


def test_in_all_a_recogniser_serves_only_the_tasks_that_need_sound(tmp_path, clips):
    data, heard = tmp_path / "data", {}
    omni_data.write(data / "socialomni", who=[omni_data.perception(1)], turns=[], clip=clips / "base.mp4")
    pivots_data.write(data / "pivots", clips / "base.mp4", scoring=[pivots_data.record()])

    def model(request):
        heard[request.key] = "Recognised" in request.text
        return "A"

    def asr(samples):
        return "Recognised"

    options = {"data": data, "model": model, "name": "m", "asr": asr}
    tasks = roomread.run("all", out=tmp_path / "new", **options)["tasks"]
    assert [key for key in heard if heard[key]] == ["1"]
    assert (tasks["socialomni/who"]["interface"], tasks["pivots/scoring"]["interface"]) == (
        "cascade",
        "frames and text",
    )

    roomread.run("pivots/scoring", max_requests=2, out=tmp_path / "old" / "pivots" / "scoring", **options)
    heard.clear()
    resumed = roomread.run("all", out=tmp_path / "old", **options)["tasks"]["pivots/scoring"]
    assert (list(heard.values()), resumed["complete"]) == ([True] * 5, True)
    assert "in place of the data's own" in json.dumps(resumed["notes"])
