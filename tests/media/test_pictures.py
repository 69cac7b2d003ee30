"""Interlaced video, and pictures of more than 8 bits."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchcodec.decoders import Demuxer, VideoDecoder

from roomread import Frames, read_frames
from roomread.errors import ClipError, SetupError

from support.ffmpeg import ffmpeg

# A red bar on blue, 16 pixels further right in each field.
MOVING = "color=blue:s=192x96:r=50:d=0.2[a];color=red:s=32x96:r=50[b];[a][b]overlay=x='16*round(50*t)':shortest=1"
FIELDS = "-flags +ilme+ildct"
ENCODINGS = {
    "h264.mts": f"{FIELDS} -crf 5",
    "deep.mkv": f"{FIELDS} -crf 5 -pix_fmt yuv420p10le",
    "mpeg2.mpg": f"{FIELDS} -c:v mpeg2video -q:v 1",
    "mpeg4.avi": f"{FIELDS} -c:v mpeg4 -q:v 1",
    "packed.mov": "-c:v rawvideo -pix_fmt uyvy422",
}


@pytest.fixture(scope="module", params=["top", "bottom"])
def interlaced(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    order = "tff" if request.param == "top" else "bff"
    # Without `interl`, a change of pixel format would mix the fields' colours.
    weave = f"-vf tinterlace=interleave_{request.param},setfield={order},scale=interl=1"
    outputs = " ".join(f"{weave} {options} {name}" for name, options in ENCODINGS.items())
    ffmpeg(folder, f"-f lavfi -i {MOVING} {outputs}")
    return folder


def assert_shows_first_fields(pixels):
    """Frames 1 and 3 start with fields 2 and 6. Colour may bleed by four pixels."""
    for picture, left in zip(pixels.int(), (32, 96), strict=True):
        red = picture[:, :, left + 4 : left + 28]
        blue = torch.cat([picture[:, :, : left - 4], picture[:, :, left + 36 :]], 2)
        assert (red - torch.tensor([255, 0, 0])[:, None, None]).abs().max() < 30
        assert (blue - torch.tensor([0, 0, 255])[:, None, None]).abs().max() < 30


@pytest.mark.parametrize("name", ENCODINGS)
def test_an_interlaced_frame_is_its_earlier_field(interlaced, name):
    assert_shows_first_fields(read_frames(Frames(interlaced / name, (0.04, 0.12))).pixels)


def test_the_frames_outrank_a_header_with_the_other_order(interlaced):
    other = "bb" if interlaced.name.startswith("top") else "tt"
    ffmpeg(interlaced, f"-i deep.mkv -c copy -field_order {other} wrong.mkv")
    assert Demuxer(interlaced / "wrong.mkv").streams[0].codec_parameters.field_order == other
    assert_shows_first_fields(read_frames(Frames(interlaced / "wrong.mkv", (0.04, 0.12))).pixels)


def test_a_field_order_that_cannot_be_read_is_not_guessed(interlaced, tmp_path, monkeypatch):
    path = tmp_path / "clip.mts"
    path.write_bytes((interlaced / "h264.mts").read_bytes())
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SetupError, match=r"clip\.mts is interlaced.*ffprobe"):
        read_frames(Frames(path, (0,)))


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_progressive_video_keeps_every_row(codec, tmp_path):
    ffmpeg(tmp_path, f"-f lavfi -i color=s=64x48:d=0.2,geq=lum='255*mod(Y,2)':cb=128:cr=128 -c:v {codec} lines.mp4")
    pixels = read_frames(Frames(tmp_path / "lines.mp4", (0,))).pixels[0]
    assert torch.equal(pixels, VideoDecoder(tmp_path / "lines.mp4")[0])


GREYS = np.tile([0, 64, 128, 255], (4, 1))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("deep.png", (GREYS * 257).astype("<u2")),
        ("deep.tif", (GREYS * 257).astype("<u2")),
        ("big_endian.tif", (GREYS * 257).astype(">u2")),
        ("float.tif", (GREYS / 255).astype("f4")),
    ],
)
def test_a_deep_still_keeps_its_greys(name, values, tmp_path):
    Image.fromarray(values).save(tmp_path / name)
    assert read_frames(Frames(tmp_path / name, (0,))).pixels[0].tolist() == [GREYS.tolist()] * 3


def test_a_deep_still_is_white_where_it_is_transparent(tmp_path):
    Image.fromarray((GREYS * 257).astype("u2")).save(tmp_path / "deep.png", transparency=64 * 257)
    assert read_frames(Frames(tmp_path / "deep.png", (0,))).pixels[0, 0, 0].tolist() == [0, 255, 128, 255]


@pytest.mark.parametrize("values", [GREYS.astype("f4"), GREYS.astype("i4"), np.full((4, 4), np.nan, "f4")])
def test_a_still_with_no_known_white_is_refused(values, tmp_path):
    Image.fromarray(values).save(tmp_path / "deep.tif")
    with pytest.raises(ClipError, match=r"deep\.tif: .* which is white\. Save it as a PNG"):
        read_frames(Frames(tmp_path / "deep.tif", (0,)))


def test_deep_video_and_colour_stills_keep_their_colours(tmp_path):
    formats = {"10.mkv": "yuv420p10le -c:v ffv1", "12.mkv": "yuv444p12le -c:v ffv1", "48.png": "rgb48be"}
    outputs = " ".join(f"-frames:v 1 -pix_fmt {options} {name}" for name, options in formats.items())
    ffmpeg(tmp_path, f"-f lavfi -i color=0x4080b4:s=16x16 {outputs}")
    for name in formats:
        colour = read_frames(Frames(tmp_path / name, (0,))).pixels[0, :, 8, 8]
        assert colour.tolist() == pytest.approx([0x40, 0x80, 0xB4], abs=4)
