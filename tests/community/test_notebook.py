import json

from support.paths import ROOT


def test_the_notebook_runs():
    names = {}
    for cell in json.loads((ROOT / "examples" / "own_loop.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert (len(names["images"]), len(names["sound"]), names["scores"]["accuracy"]) == (4, 64000, 1)
