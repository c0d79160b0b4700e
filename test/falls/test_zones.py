import pytest

from actrec_ros.data import BoundingBox
from actrec_ros.errors import SettingError
from actrec_ros.falls.zones import compute_zone_fraction, find_named_zone
from actrec_ros.settings.zones import ZoneSettings

LEFT_FLOOR, RIGHT_FLOOR = "0,0.5 0.5,0.5 0.5,1 0,1", "0.5,0.5 1,0.5 1,1 0.5,1"


@pytest.mark.parametrize("scale", [1, 6])
@pytest.mark.parametrize(
    ("zones", "box", "expected"),
    [
        ("", (20, 160, 100, 40), 0),
        (LEFT_FLOOR, (20, 160, 100, 40), 1),
        (RIGHT_FLOOR, (20, 160, 100, 40), 0),
        (LEFT_FLOOR, (110, 160, 100, 40), 0.5),
        (f"{LEFT_FLOOR}; {RIGHT_FLOOR}", (110, 160, 100, 40), 1),
        (LEFT_FLOOR, (20, 40, 40, 160), 1),  # Only the lower half of a body counts.
        (RIGHT_FLOOR, (220, 200, 100, 40), 1),
    ],
)
def test_zone_fraction_is_independent_of_resolution(zones, box, expected, scale):
    actual = compute_zone_fraction(
        zones, BoundingBox(*(scale * side for side in box)), (320 * scale, 240 * scale)
    )
    assert actual == pytest.approx(expected, abs=0.03)


NAMED = f"Left Side: {LEFT_FLOOR}; chair: 0,0.7 0.2,0.7 0.2,1 0,1; left  side: 0.9,0 1,0 1,1 0.9,1"


@pytest.mark.parametrize(
    ("box", "previous", "expected"),
    [
        ((90, 160, 40, 60), "", "left side"),
        ((10, 160, 40, 60), "left side", "chair"),  # The smaller of two zones.
        ((295, 20, 20, 60), "", "left side"),  # The second polygon of that name.
        ((200, 160, 40, 60), "left side", ""),
        ((145, 160, 40, 60), "", ""),
        ((145, 160, 40, 60), "left side", "left side"),
    ],
)
def test_find_named_zone(box, previous, expected):
    assert find_named_zone(NAMED, BoundingBox(*box), (320, 240), previous) == expected


@pytest.mark.parametrize(
    "text", [LEFT_FLOOR, "bed:", f": {LEFT_FLOOR}", "bed: 0,0 1,1", f"a: {LEFT_FLOOR} b: 0,0"]
)
def test_invalid_named_zone_is_rejected(text):
    with pytest.raises(SettingError, match="zone"):
        ZoneSettings(named=text)
