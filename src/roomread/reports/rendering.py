"""A figure as SVG, PNG or PDF, with fonts for labels in scripts that matplotlib's own lacks, such as Chinese."""

import io
import logging
import re
import warnings
from collections.abc import Callable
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


def rendered(draw: Callable[[], Figure | None], form: str) -> bytes | None:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    style = {**_STYLE, "font.family": [*(name for name in _FONTS if name in installed), "sans-serif"]}
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if (figure := draw()) is None:
            return None
        figure.savefig(content := io.BytesIO(), format=form, dpi=200, metadata=_WITHOUT_DATE.get(form, {}))
    missing = [chr(int(code)) for each in caught for code in re.findall(r"^Glyph (\d+)", str(each.message))]
    if missing and form != "svg":
        log.warning(
            "No installed font has %r, which is in this figure. Export SVG, or install Noto Sans CJK and delete %s.",
            missing[0],
            matplotlib.get_cachedir(),
        )
    return content.getvalue()
