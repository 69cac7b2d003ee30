"""A figure as SVG, PNG or PDF, with fonts for labels in scripts that matplotlib's own lacks, such as Chinese."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

log = logging.getLogger(__name__)

# matplotlib takes each character from the first of these that has it. Chinese and Japanese draw some characters
# differently, so the Chinese fonts come first.
_FONTS = (
    "DejaVu Sans",
    *("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "SimHei", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
    *("Noto Sans CJK JP", "Droid Sans Fallback", "Malgun Gothic", "Arial Unicode MS"),
    *("Noto Sans Devanagari", "Noto Sans Thai", "Nirmala UI", "Leelawadee UI"),
)
_WITHOUT_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",  # Text stays text, so a viewer's own fonts show any script.
    "pdf.fonttype": 42,  # Publishers refuse matplotlib's default, Type 3.
    "svg.hashsalt": "roomread",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}


def figure_bytes(draw: Callable[[], Figure | None], file_format: str) -> bytes | None:
    """Draw a figure in roomread's style, and save it as `svg`, `png` or `pdf`. None if there is nothing to draw."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = [name for name in _FONTS if name in installed]
    style = {**_STYLE, "font.family": [*fonts, "sans-serif"]}
    content = io.BytesIO()
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = draw()
        if figure is None:
            return None
        figure.savefig(content, format=file_format, dpi=200, metadata=_WITHOUT_DATE.get(file_format, {}))
    if file_format != "svg":
        _warn_of_missing_glyphs(caught)
    return content.getvalue()


def _warn_of_missing_glyphs(caught: Iterable[warnings.WarningMessage]) -> None:
    """matplotlib warns of each character, and gives no remedy."""
    for warning in caught:
        glyph = re.match(r"Glyph (\d+)", str(warning.message))
        if glyph:
            log.warning(
                "No installed font has %r, which is in this figure. "
                "Export SVG, or install Noto Sans CJK and delete %s.",
                chr(int(glyph[1])),
                matplotlib.get_cachedir(),
            )
            return
