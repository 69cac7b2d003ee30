"""What a user is told when torchcodec does not load."""

import pytest

from roomread.media.codec import explain_import_failure


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (OSError("libnvrtc.so.13: cannot open shared object file; libavutil.so.59"), "built for CUDA"),
        (RuntimeError("FFmpeg version 5: libavutil.so.57: cannot open shared object file"), "apt-get install ffmpeg"),
        (RuntimeError("FFmpeg version 5: undefined symbol: _ZN3c10"), "does not match"),
        (ModuleNotFoundError("No module", name="torchcodec"), "torchcodec is not installed"),
    ],
)
def test_import_failures_name_their_remedy(error, expected):
    assert expected in explain_import_failure(error)
