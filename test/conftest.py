import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

# A shell starts background jobs with SIGINT ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The directory of public recordings and motion capture."""
    if not os.environ.get("ACTREC_DATA"):
        pytest.skip("ACTREC_DATA does not name the directory of public recordings")
    return Path(os.environ["ACTREC_DATA"]).resolve()


@pytest.fixture
def graph(tmp_path):
    """A real ROS graph in a domain of its own; its processes are terminated after the test."""
    pytest.importorskip("rclpy")
    from benchmarks.live.graph import open_private_graph

    directory = tmp_path / "ros"
    directory.mkdir()
    with open_private_graph(directory) as graph:
        yield graph


@pytest.fixture
def start_browser(tmp_path):
    """Returns a function that starts headless Chromium, as a 360 px touch screen by default."""
    webdriver = pytest.importorskip("selenium.webdriver")
    driver_path = shutil.which("chromedriver") or pytest.skip("chromedriver is not installed")

    def start(is_phone=True):
        options = webdriver.ChromeOptions()
        flags = "headless no-sandbox no-proxy-server no-first-run window-size=1400,900 disable-gpu"
        flags += " disable-background-networking disable-component-update disable-dev-shm-usage"
        for flag in [*flags.split(), "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
            options.add_argument(f"--{flag}")
        options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
        if is_phone:
            metrics = {"width": 360, "height": 740, "pixelRatio": 2}
            options.add_experimental_option("mobileEmulation", {"deviceMetrics": metrics})
        return stack.enter_context(webdriver.Chrome(options, webdriver.ChromeService(driver_path)))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def mqtt_broker(tmp_path):
    """A real Mosquitto on loopback."""
    pytest.importorskip("paho.mqtt")
    from benchmarks.mqtt_broker import MOSQUITTO, MqttBroker

    if not MOSQUITTO:
        pytest.skip("mosquitto is not installed")
    with contextlib.closing(MqttBroker(tmp_path)) as broker:
        yield broker


@pytest.fixture
def mqtt_observer(mqtt_broker):
    """A client that has subscribed to every topic of `mqtt_broker`."""
    from benchmarks.mqtt_broker import MqttObserver

    with contextlib.closing(MqttObserver(mqtt_broker)) as observer:
        yield observer


@pytest.fixture(scope="session")
def detector_weights():
    """The converted backbone, which the set-up scripts prepare."""
    from actrec_ros.segmentation.detector.weights import get_weights_directory, prepare_weights

    pytest.importorskip("onnxruntime")
    return prepare_weights(get_weights_directory())
