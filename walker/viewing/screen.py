"""Where frames go: into a window at the pace of the simulation, or through ffmpeg into a GIF or an MP4."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import pygame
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
UNSEEN_DRIVERS = ("dummy", "offscreen")


def _indexed(frames: Iterable[Image.Image]) -> Iterator[bytes]:
    """Yield frames in one small palette, undithered. That leaves flat areas, which keep a GIF small."""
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
        draft = Path(folder, f"draft{suffix}")
        complaints = Path(folder, "complaints")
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


def has_screen() -> bool:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    try:
        pygame.display.init()
        return pygame.display.get_driver() not in UNSEEN_DRIVERS
    except pygame.error:
        return False
    finally:
        pygame.display.quit()


def _is_dismissal(event: pygame.event.Event) -> bool:
    return event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key in (pygame.K_ESCAPE, pygame.K_q))


def show(frames: Iterable[Image.Image], size: tuple[int, int]) -> None:
    """Show frames in a window until they run out, or it is closed."""
    pygame.display.init()
    try:
        pygame.display.set_caption("walker")
        window = pygame.display.set_mode(size)
        clock = pygame.time.Clock()
        for frame in frames:
            window.blit(pygame.image.frombytes(frame.tobytes(), size, "RGB"), (0, 0))
            pygame.display.flip()
            clock.tick(FRAMES_PER_SECOND)
            if any(map(_is_dismissal, pygame.event.get())):
                return
    finally:
        pygame.display.quit()
