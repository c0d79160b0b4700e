import math

import cv2
import numpy as np
import pytest

from actrec_ros.data import Frame

FPS = 15


def draw_figure(action, phase, x=80, size=1.0):
    """A stick figure, white on black, at one point in the cycle of an action."""
    swing = (1 - math.cos(2 * math.pi * phase)) / 2
    raised = 0.3 + 2.2 * swing
    arms = {"left": (raised, 0.3), "right": (0.3, raised), "wave": (raised, raised)}
    left, right = arms.get(action, (0.3, 0.3))
    kick = 0.15 + (1.3 * swing if action == "kick" else 0)
    lean = 1.5 * swing if action == "bow" else 0

    def offset_point(point, length, angle):
        return point + size * length * np.array([math.sin(angle), math.cos(angle)])

    hip = np.array([x, 68.0])
    neck = offset_point(hip, 30, math.pi - lean)
    limbs = [
        (hip, neck, 13),
        (neck, offset_point(neck, 10, math.pi - lean), 10),
        (neck, offset_point(neck, 30, -left), 6),
        (neck, offset_point(neck, 30, right), 6),
        (hip, offset_point(hip, 40, -0.15), 8),
        (hip, offset_point(hip, 40, kick), 8),
    ]
    image = np.zeros((120, 160), np.uint8)
    for start, end, width in limbs:
        ends = (tuple(map(round, point)) for point in (start, end))
        cv2.line(image, *ends, 255, round(width * size))
    return image


def render_images(action, person=1, depth=False, seconds=2):
    """Each person has a distinct size, position and speed."""
    rng = np.random.default_rng(person)
    x, size, period = rng.uniform((65, 0.9, 0.85), (95, 1.1, 1.15))
    for index in range(round(seconds * FPS)):
        image = draw_figure(action, index / FPS / period, x, size)
        if depth:
            image = ((image > 0) * rng.normal(2500, 4, image.shape)).astype(np.uint16)
        yield image


def write_images(directory, images):
    directory.mkdir(parents=True)
    for number, image in enumerate(images, 1):
        cv2.imwrite(str(directory / f"{number}.png"), image)
    return directory


@pytest.fixture(scope="session")
def render_clip():
    return render_images


@pytest.fixture(scope="session")
def write_sequence():
    return write_images


@pytest.fixture(scope="session")
def make_frames():
    return lambda images: [Frame(p, round(i * 1e9 / FPS)) for i, p in enumerate(images)]


@pytest.fixture(scope="session")
def write_dataset(tmp_path_factory):
    """Writes a data set of image folders at 15 frames a second."""

    def write(actions=("wave", "kick", "bow"), people=(1, 2, 3), depth=False):
        root = tmp_path_factory.mktemp("clips")
        for action in actions:
            for person in people:
                write_images(root / action / f"s{person}", render_images(action, person, depth))
        return root

    return write
