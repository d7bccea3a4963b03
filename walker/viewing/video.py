"""Frames into a GIF or an MP4, through the ffmpeg that imageio-ffmpeg brings. No frame is kept in memory."""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
from PIL import Image

from walker.errors import RunError
from walker.runs.outputs import write_output
from walker.viewing.scene import palette

FRAMES_PER_SECOND = 25  # a GIF's delays are whole hundredths of a second
# For each suffix: the pixels that ffmpeg is given, and how it encodes them.
FORMATS = {
    ".gif": ("pal8", ()),
    ".mp4": ("rgb24", ("-c:v", "libx264", "-preset", "fast", "-pix_fmt", "yuv420p", "-movflags", "+faststart")),
}


def _indexed(frames: Iterable[Image.Image]) -> Iterator[bytes]:
    """One small palette and no dithering leave flat areas, which is what keeps a GIF small."""
    colours = palette()
    table = Image.frombytes("P", (256, 1), bytes(range(256)))
    table.putpalette(colours.getpalette() or ())
    trailer = table.convert("RGBA").tobytes("raw", "BGRA")  # ffmpeg wants it after each frame
    for frame in frames:
        yield frame.quantize(palette=colours, dither=Image.Dither.NONE).tobytes() + trailer


def write_video(frames: Iterable[Image.Image], size: tuple[int, int], path: Path) -> None:
    suffix = path.suffix.lower()
    pixels, encoding = FORMATS[suffix]
    with tempfile.TemporaryDirectory() as folder:
        draft, complaints = Path(folder, f"draft{suffix}"), Path(folder, "complaints")
        source = "-f", "rawvideo", "-pix_fmt", pixels, "-s", "{}x{}".format(*size), "-r", str(FRAMES_PER_SECOND)
        command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source, "-i", "-", *encoding, str(draft)]
        with complaints.open("wb") as stderr:
            ffmpeg = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=stderr)
        assert ffmpeg.stdin is not None
        try:
            with suppress(BrokenPipeError):  # its status and its complaint say why
                ffmpeg.stdin.writelines(_indexed(frames) if pixels == "pal8" else (each.tobytes() for each in frames))
        except BaseException:
            ffmpeg.kill()
            raise
        finally:
            ffmpeg.communicate()
        if ffmpeg.returncode:
            cause = complaints.read_text(errors="replace").partition("\n")[0] or f"status {ffmpeg.returncode}"
            raise RunError(f"cannot write {path}: ffmpeg failed: {cause}")
        write_output(path, draft.read_bytes())
