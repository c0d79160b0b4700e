import cv2
import numpy as np
import pytest

from actrec_ros.cli.main import main
from actrec_ros.settings.files import load_settings
from actrec_ros.settings.zones import parse_named_zones, parse_polygons

ROOM = "</script><b>Küche: @DATA@"
TRIANGLE = "0.1,0.1 0.4,0.1 0.4,0.3"
ROOMS = f"""
/**: {{ros__parameters: {{alerts.confirm_after_s: 6}}}}
/kitchen/classifier: {{ros__parameters: {{room: "007", zones.floor: "{TRIANGLE}"}}}}
/hall/**: {{ros__parameters: {{falls.threshold: 0.4, zones.named: "door: {TRIANGLE}"}}}}
"""


@pytest.fixture
def snapshot(tmp_path):
    cv2.imwrite(str(tmp_path / "<i>view.png"), np.full((240, 320), 2000, np.uint16))
    return str(tmp_path / "<i>view.png")


def test_zone_editor_saves_clicked_zones_as_parameters(tmp_path, start_browser, snapshot):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.wait import WebDriverWait

    old, page, saved = (tmp_path / name for name in ("old.yaml", "page.html", "zones.yaml"))
    old.write_text(f"room: '{ROOM}'\nzones.rest: 0.1,0.1 0.4,0.1 0.4,0.3", encoding="utf-8")
    assert main(["zones", snapshot, "--params", str(old), "--output", str(page)]) == 0
    browser = start_browser(is_phone=False)
    browser.get(page.as_uri())
    WebDriverWait(browser, 30).until(lambda _: browser.find_elements("css selector", "li"))
    assert browser.find_element("css selector", "h1").text == "Zones for <i>view.png"
    image, mouse = browser.find_element("css selector", "img"), ActionChains(browser, duration=0)

    def move_pointer(x, y):
        width, height = image.size["width"], image.size["height"]
        return mouse.move_to_element_with_offset(image, (x - 0.5) * width, (y - 0.5) * height)

    # The third corner lies just outside the image, and the fourth click closes the zone.
    for corner in [(0.2, 0.6), (0.8, 0.6), (1.008, 0.9), (0.2, 0.6), (0.7, 0.2)]:
        move_pointer(*corner).click()
    move_pointer(0.4, 0.3).click_and_hold()
    move_pointer(0.5, 0.4).release().perform()
    browser.find_element("css selector", "li input").send_keys('Nan\'s "bed";')
    browser.find_element("id", "save").click()
    WebDriverWait(browser, 30).until(lambda _: saved.exists() and saved.stat().st_size)

    settings = load_settings(saved)
    assert settings.room == ROOM
    floor, rest = [[0.2, 0.6], [0.8, 0.6], [1, 0.9]], [[0.1, 0.1], [0.4, 0.1], [0.5, 0.4]]
    assert np.array(parse_polygons(settings.zones.floor)) == pytest.approx(
        np.array([floor]), abs=0.01
    )
    assert np.array(parse_polygons(settings.zones.rest)) == pytest.approx(
        np.array([rest]), abs=0.01
    )
    assert parse_named_zones(settings.zones.named) == [
        ('nan\'s "bed"', parse_polygons(settings.zones.rest)[0])
    ]
    assert not browser.get_log("browser")


def test_zones_command_rejects_overwriting_input(snapshot, capsys):
    assert main(["zones", snapshot, "--output", snapshot]) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert cv2.imread(snapshot) is not None


def test_touch_editor_saves_only_finished_zones_and_keeps_other_rooms(
    tmp_path, start_browser, snapshot
):
    rooms, page, saved = (tmp_path / name for name in ("rooms.yaml", "page.html", "saved.yaml"))
    rooms.write_text(ROOMS)
    options = ["--params", str(rooms), "--namespace", "kitchen", "--output", str(page)]
    assert main(["zones", snapshot, *options]) == 0
    browser = start_browser()
    browser.get(page.as_uri())
    browser.find_element("css selector", "[value=rest]").click()

    def send_touch(*points):
        browser.execute_script("scrollTo(0, 0)")
        types = ["touchStart"] + ["touchMove"] * (len(points) - 1)
        events = [(name, [{"x": x, "y": y}]) for name, (x, y) in zip(types, points, strict=True)]
        for name, touches in [*events, ("touchEnd", [])]:
            browser.execute_cdp_cmd(
                "Input.dispatchTouchEvent", {"type": name, "touchPoints": touches}
            )

    def read_settings(namespace="kitchen"):
        saved.write_text(browser.find_element("tag name", "textarea").get_property("value"))
        return load_settings(saved, namespace=namespace)

    corners = [(200, 280), (300, 280), (300, 200)]
    for corner in corners:
        send_touch(corner)
    assert "not finished" in browser.find_element("css selector", "[role=alert]").text
    assert read_settings().zones.rest == ""
    send_touch(corners[0])
    assert len(parse_polygons(read_settings().zones.rest)) == 1
    for _ in range(4):
        browser.find_element("id", "undo").click()
    browser.find_element("css selector", "li button").click()
    assert read_settings().zones.floor == ""
    browser.find_element("id", "undo").click()

    for x, y in corners:
        send_touch(*[(x, y - distance) for distance in range(0, 100, 20)])
    assert browser.execute_script("return scrollY") > 0
    assert not browser.find_element("id", "undo").is_enabled()
    for namespace in ("kitchen", "hall", "other"):
        assert read_settings(namespace) == load_settings(rooms, namespace=namespace)


@pytest.mark.parametrize(
    ("namespace", "output_name", "expected_error"),
    [("kichen", "page.html", "hall, kitchen"), ("kitchen", "keep.yaml", "must end in .html")],
)
def test_zones_command_rejects_unknown_namespace_and_non_html_output(
    tmp_path, snapshot, capsys, namespace, output_name, expected_error
):
    rooms, output = tmp_path / "rooms.yaml", tmp_path / output_name
    rooms.write_text(ROOMS)
    output.write_text("unchanged")
    options = ["--params", str(rooms), "--namespace", namespace, "--output", str(output)]
    assert main(["zones", snapshot, *options]) == 1
    assert expected_error in capsys.readouterr().err
    assert output.read_text() == "unchanged"


def test_zones_page_omits_camera_password(tmp_path, snapshot):
    rooms, page = tmp_path / "rooms.yaml", tmp_path / "page.html"
    rooms.write_text("/hall/**: {ros__parameters: {camera.url: 'rtsp://ann:hunter2@127.0.0.1/a'}}")
    assert main(["zones", snapshot, "--params", str(rooms), "--output", str(page)]) == 0
    assert "hunter2" not in page.read_text()
    assert "ann:${ACTREC_CAMERA_SECRET_0_HALL}@" in page.read_text()
