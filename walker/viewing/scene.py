"""Draws walks as frames: a panel for each, whose camera follows its walker.

Gymnasium's own renderer has a fixed height and zoom, which long legs and tall stairs leave.
"""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pygame
from PIL import Image, ImageDraw, ImageFont

from walker.physics.body import standing_height
from walker.physics.constants import STEPS_PER_SECOND
from walker.viewing.walk import Walk

FONT = Path(pygame.__file__).with_name(pygame.font.get_default_font())  # Pillow's own lacks accents and most alphabets
WIDTH, HEIGHT, BANNER = 600, 300, 28  # of a panel, in pixels
OVERSAMPLING = 2  # Pillow does not smooth a polygon's edges
MOST_IN_A_COLUMN = 3
METRES_BETWEEN_MARKS = 5
ROOM, HEADROOM = 4.4, 2.7  # metres in view besides the legs, and those of them above the hull
CAMERA_LAG = 0.9  # the share of its height that the camera keeps each frame, so that it does not bob

SKY, SOIL, BOX, INK, PAPER = (222, 233, 250), (120, 168, 92), (170, 176, 186), (34, 39, 48), (255, 255, 255)
FIRST_LEG, SECOND_LEG, HULL = (224, 112, 26), (37, 99, 176), (127, 79, 214)
PARTS = (FIRST_LEG, FIRST_LEG, SECOND_LEG, SECOND_LEG, HULL)


def palette() -> Image.Image:
    """Return every colour in a frame, and the blends that edges and letters make."""
    colours = np.array([SKY, SOIL, BOX, INK, PAPER, FIRST_LEG, SECOND_LEG, HULL])
    shares = np.array([[0.25], [0.5], [0.75]])
    blends = [shares * one + (1 - shares) * other for one, other in itertools.combinations(colours, 2)]
    image = Image.new("P", (1, 1))
    image.putpalette(np.vstack([colours, *blends]).round().astype(np.uint8).tobytes())
    return image


class Panel:
    def __init__(self, walk: Walk, label: str, metres_high: float) -> None:
        self._walk = walk
        self._zoom = OVERSAMPLING * (HEIGHT - BANNER) / metres_high
        self._font = ImageFont.truetype(FONT, 14)
        # The end of a name is what tells runs apart: their date, or their seed.
        endings = (("…" if cut else "") + label[cut:] for cut in range(len(label) + 1))
        self._label = next(text for text in endings if self._font.getlength(text) < 0.45 * WIDTH)
        self._camera_y = walk.pose().y
        # The course ends where a finishing walker can still see, so the picture goes on level.
        beyond = np.array([10 * metres_high, 0])
        self._ground = np.vstack([walk.ground[0] - beyond, walk.ground, walk.ground[-1] + beyond])

    def draw(self) -> Image.Image:
        walk = self._walk
        pose = self._walk.pose()
        self._camera_y = float(np.clip(CAMERA_LAG * (self._camera_y - pose.y), -0.8, 0.8)) + pose.y
        width, height = OVERSAMPLING * WIDTH, OVERSAMPLING * HEIGHT
        origin = np.array([0.35 * width, OVERSAMPLING * BANNER + HEADROOM * self._zoom])

        def pixels(points: np.ndarray) -> list[float]:
            placed = (points - (pose.x, self._camera_y)) * (self._zoom, -self._zoom) + origin
            return list(placed.ravel().tolist())

        image = Image.new("RGB", (width, height), SKY)
        pen = ImageDraw.Draw(image)
        reach = width / self._zoom
        first, last = np.searchsorted(self._ground[:, 0], (pose.x - reach, pose.x + reach))
        grass = pixels(self._ground[max(first - 1, 0) : last + 1])
        pen.polygon([*grass, grass[-2], 2 * height, grass[0], 2 * height], SOIL)
        for x in range(0, int(walk.ground[-1, 0]), METRES_BETWEEN_MARKS):  # level grass would show no movement
            if abs(x - pose.x) < reach:
                y = np.interp(x, walk.ground[:, 0], walk.ground[:, 1])
                pen.line(pixels(np.array([(x, y - 0.15), (x, y - 0.6)])), PAPER, 2 * OVERSAMPLING)
        for box in walk.boxes:
            if abs(box[0, 0] - pose.x) < reach:
                pen.polygon(pixels(box), BOX)
        for outline, colour in zip(pose.outlines, PARTS, strict=True):
            pen.polygon(pixels(outline), colour, INK)
        return self._with_banner(image.reduce(OVERSAMPLING))

    def _with_banner(self, image: Image.Image) -> Image.Image:
        walk = self._walk
        pen = ImageDraw.Draw(image)
        pen.rectangle((0, 0, WIDTH, BANNER), PAPER)
        pen.rectangle((0, 0, WIDTH - 1, HEIGHT - 1), outline=BOX)
        pen.text((8, BANNER / 2), self._label, INK, self._font, "lm")
        texts = {0.5: walk.ending, 0.66: f"{walk.steps / STEPS_PER_SECOND:.1f} s", 0.8: f"return {walk.total:.1f}"}
        for share, text in texts.items():
            pen.text((share * WIDTH, BANNER / 2), text, INK, self._font, "lm")
        return image


class Scene:
    """A panel for each walk, all to one scale, which fits the longest legs."""

    def __init__(self, walks: Sequence[Walk], labels: Sequence[str]) -> None:
        metres_high = ROOM + 1.15 * max(standing_height(walk.legs) for walk in walks)
        self._panels = [Panel(walk, label, metres_high) for walk, label in zip(walks, labels, strict=True)]
        self._columns = math.ceil(len(walks) / MOST_IN_A_COLUMN)
        self.size = WIDTH * self._columns, HEIGHT * math.ceil(len(walks) / self._columns)

    def draw(self) -> Image.Image:
        frame = Image.new("RGB", self.size, PAPER)
        for index, panel in enumerate(self._panels):
            row, column = divmod(index, self._columns)
            frame.paste(panel.draw(), (column * WIDTH, row * HEIGHT))
        return frame
