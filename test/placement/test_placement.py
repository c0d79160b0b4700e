import math
import time

import cv2
import numpy as np
import pytest

from actrec_ros.cli.main import main
from actrec_ros.data import Frame
from actrec_ros.placement.annotation import draw_placement
from actrec_ros.placement.checks import check_placement
from actrec_ros.placement.survey import Survey
from actrec_ros.segmentation.rotation import rotate_image
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides

SCREEN = np.s_[10:40, 180:225]


def render_walk(fps=10, duration_s=8, height_px=90, light=1.0, has_screen=False, walks=True):
    """Yield 240×180 images of a drawn figure that crosses a textured room."""
    rng = np.random.default_rng(0)
    room = cv2.resize(rng.integers(120, 220, (18, 24, 3), np.uint8), (240, 180))
    for index in range(round(fps * duration_s)):
        image, time_s = room.copy(), index / fps - 1
        if has_screen:
            image[SCREEN] = rng.integers(0, 255, 3)
        if walks and time_s > 0:
            feet, unit = np.array([20 + 28 * time_s, 150 + 2 * time_s]), height_px / 10
            stride = 2.2 * math.sin(5 * time_s)
            for *ends, width in [
                ((0, -9.3), (0, -9.3), 1.4), ((0, -7.6), (0, -5), 2.2),
                ((0, -5), (stride, -0.5), 1), ((0, -5), (-stride, -0.5), 1),
            ]:  # fmt: skip
                start, end = (feet + unit * np.array(ends)).round().astype(int).tolist()
                cv2.line(image, start, end, (90, 30, 20), round(width * unit))
        yield np.clip(light * image + rng.integers(-2, 3, image.shape), 0, 255).astype(np.uint8)


def survey_images(images, fps=10, rotation_deg=0):
    overrides = {"detector.source": "none", "segmentation.rotation_deg": rotation_deg}
    survey = Survey(apply_overrides(Settings(), overrides))
    for index, image in enumerate(images):
        survey.add_frame(Frame(np.ascontiguousarray(image), round(index / fps * 1e9)))
    return survey


def get_faults(survey):
    return {f.topic: f.text for f in check_placement(survey) if f.level == "fault"}


@pytest.mark.parametrize(
    ("options", "rows", "expected"),
    [
        ({}, np.s_[:], None),
        ({}, np.s_[:135], "feet"),
        ({"height_px": 30}, np.s_[:], "size"),
        ({"light": 0.1}, np.s_[:], "light"),
        ({"fps": 3}, np.s_[:], "frame rate"),
        ({"walks": False}, np.s_[:], "walk"),
    ],
)
def test_each_fault_is_named(options, rows, expected):
    survey = survey_images(
        (image[rows] for image in render_walk(**options)), options.get("fps", 10)
    )
    faults = get_faults(survey)
    assert faults.keys() - {"walk"} == {expected} - {"walk", None}
    assert expected in faults if expected else not faults
    assert draw_placement(survey, check_placement(survey)).shape[1] == 640


@pytest.mark.parametrize("angle_deg", [90, 180, 270])
def test_suggested_rotation_corrects_the_image(angle_deg):
    images = [rotate_image(image, angle_deg) for image in render_walk()]
    assert f"rotation_deg to {360 - angle_deg};" in get_faults(survey_images(images))["rotation"]
    assert get_faults(survey_images(images, rotation_deg=360 - angle_deg)) == {}


def test_screen_is_located_and_walker_is_absent_from_the_image():
    survey = survey_images(render_walk(has_screen=True))
    (region,) = (region for finding in check_placement(survey) for region in finding.regions)
    assert region == pytest.approx((180, 10, 45, 30), abs=5)
    assert survey.compute_background()[50:].min() > 100


def test_depth_camera_is_checked_for_its_floor(data_dir):
    from actrec_ros.data import Intrinsics
    from simulation.scenes import random_scene

    scene, survey = random_scene(0, kind="companion"), Survey(Settings())
    for frame in scene.render("depth", 5):
        intrinsics = Intrinsics(*scene.camera.intrinsics())
        survey.add_frame(Frame(frame.image, round(frame.stamp * 1e9), intrinsics))
    findings = {finding.topic: finding for finding in check_placement(survey)}
    assert [findings[topic].level for topic in ("light", "rotation", "floor")] == ["ok"] * 3
    assert "it fills" in findings["floor"].text
    assert draw_placement(survey, list(findings.values())).dtype == np.uint8


def test_command_passes_real_room_and_writes_image(data_dir, tmp_path, capsys):
    clip, output = data_dir / "rooms/intel_worker/worker_zone_detection.mp4", tmp_path / "room.png"
    arguments = ["doctor", "--placement", str(clip), "--seconds", "15", "--output"]
    assert main([*arguments, str(output)]) == 0
    assert "ok    rotation: people walk upright" in capsys.readouterr().out
    assert cv2.imread(str(output)).shape[1] == 640
    assert main([*arguments, str(tmp_path / "site.yaml")]) != 0
    assert "expected a .png" in capsys.readouterr().err


def test_command_reads_topic_and_ignores_zstd_transport(graph, tmp_path):
    from sensor_msgs.msg import CompressedImage, Image

    publisher = graph.node.create_publisher(Image, "/hall/image", 10)
    zstd_publisher = graph.node.create_publisher(CompressedImage, "/hall/image/zstd", 10)
    command, output = ["actrec", "doctor", "--seconds", "2"], tmp_path / "hall.png"
    doctor = graph.start_process(command)
    placement = graph.start_process(
        [*command, "--placement", "/hall/image", "--output", str(output)]
    )
    data, deadline = next(render_walk(light=0.1)).tobytes(), time.monotonic() + 120
    while None in (doctor.poll(), placement.poll()) and time.monotonic() < deadline:
        publisher.publish(Image(height=180, width=240, encoding="bgr8", step=720, data=data))
        zstd_publisher.publish(CompressedImage(format="zstd", data=b"\0" * 64))
        graph.spin_for(0.05)
    assert "ok    /hall/image: 240×180 bgr8" in doctor.output
    assert "zstd" not in doctor.output
    assert placement.returncode == 1
    assert "FAULT light" in placement.output
    assert output.exists()
