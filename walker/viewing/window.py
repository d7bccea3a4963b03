"""Frames into a window, at the pace of the simulation."""

import os
import sys
from collections.abc import Iterable

import pygame
from PIL import Image

from walker.viewing.video import FRAMES_PER_SECOND

UNSEEN_DRIVERS = ("dummy", "offscreen")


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
    """Until they run out, or the window is closed."""
    pygame.display.init()
    try:
        pygame.display.set_caption("walker")
        screen, clock = pygame.display.set_mode(size), pygame.time.Clock()
        for frame in frames:
            screen.blit(pygame.image.frombytes(frame.tobytes(), size, "RGB"), (0, 0))
            pygame.display.flip()
            clock.tick(FRAMES_PER_SECOND)
            if any(map(_is_dismissal, pygame.event.get())):
                return
    finally:
        pygame.display.quit()
