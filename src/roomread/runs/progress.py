"""A progress bar with the time left, on standard error."""

import sys

from tqdm import tqdm


def progress(description: str, total: int, unit: str, *, delay_seconds: float = 0) -> tqdm:
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        file=sys.stderr,
        delay=delay_seconds,
        # A clip's replies come in a burst, so only the overall rate predicts the rest.
        smoothing=0,
        mininterval=0.2 if sys.stderr.isatty() else 10,
        bar_format="{desc} {percentage:3.0f}% |{bar:24}| {n}/{total} {unit}, {elapsed} so far, {remaining} left",
    )
