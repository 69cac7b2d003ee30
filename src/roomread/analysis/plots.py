"""What all plots have in common: colours, legends, names and points with intervals."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from roomread.analysis.formats import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"


def new_figure(width_inches: float, height_inches: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width_inches, height_inches), layout="constrained")


def rows_figure(names: Sequence[str], title: str, remark: str, each_row: int = 1) -> tuple["Figure", Any]:
    figure = new_figure(7.2, 1.5 + len(names) * (0.2 + 0.08 * each_row))
    axes = figure.subplots()
    axes.set(yticks=range(len(names)), yticklabels=list(map(short, names)), ylim=(len(names) - 0.4, -0.6))
    axes.grid(axis="x")
    axes.margins(x=0.06)
    figure.suptitle(f"{title}\n{remark}".strip(), fontsize=10)
    return figure, axes


def draw_point(axes: Any, at: float, figure: Mapping[str, Any], *, is_labelled: bool = False, **style: Any) -> None:
    scale = 100 if figure["unit"] == "fraction" else 1
    if figure["low"] is not None:
        axes.plot([figure["low"] * scale, figure["high"] * scale], [at, at], color=style["color"], linewidth=1.2)
    axes.plot(figure["value"] * scale, at, linestyle="", **{"marker": "o", "markersize": 5, **style})
    if is_labelled:
        place = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center", "fontsize": 7}
        axes.annotate(number(figure["value"], figure["unit"]), (figure["value"] * scale, at), **place)


def series(place: int) -> dict[str, Any]:
    return {"color": COLOURS[place % len(COLOURS)], "marker": _MARKERS[place % len(_MARKERS)], "markersize": 5}


def legend(figure: "Figure") -> None:
    figure.legend(loc="outside lower center", ncols=2, fontsize=8)


def in_brackets(*caveats: Sequence[str]) -> str:
    """The distinct caveats in brackets, for the end of a plot's title."""
    listed = ", ".join(dict.fromkeys(each for own in caveats for each in own))
    return f"({listed})" if listed else ""


def short(name: str) -> str:
    # matplotlib leaves a label that starts with an underscore out of a legend.
    text = "".join(character for character in " ".join(name.split()) if character.isprintable()).lstrip("_")
    # Names tend to differ at their ends, so a long one loses its middle.
    return "\n".join(textwrap.wrap(text if len(text) <= 80 else f"{text[:30]}...{text[-47:]}", 44))
