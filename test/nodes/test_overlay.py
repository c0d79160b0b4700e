from dataclasses import replace

from actrec_ros.msg import FallAlert

from actrec_ros.data import BoundingBox, Fall, FrameInfo, Sensor, State, Track
from actrec_ros.nodes.outputs.overlay import BannerTracker

UPRIGHT = State(FrameInfo(0, 0.0, Sensor.COLOR, (64, 48)), Track(1, BoundingBox(0, 0, 9, 9)))
FALLEN = replace(UPRIGHT, fall=Fall("first", 0), on_floor=True)


def get_banner(banners, state, alert=None):
    if alert:
        banners.on_alert(FallAlert(source="/image", track_id=1, status=alert))
    return banners.get_banners("/image", [state]).get(1)


def test_banner_follows_incident_through_recovery_and_next_fall():
    banners = BannerTracker()
    assert get_banner(banners, FALLEN) == "detected"
    assert get_banner(banners, FALLEN, "confirmed") == "confirmed"
    assert get_banner(banners, FALLEN, "acknowledged") == "confirmed"
    assert get_banner(banners, UPRIGHT) is None
    assert get_banner(banners, UPRIGHT, "recovered") == "recovered"
    assert get_banner(banners, FALLEN) == "detected"


def test_banner_omits_old_recovery_for_new_subscriber():
    assert get_banner(BannerTracker(), UPRIGHT, "recovered") is None
