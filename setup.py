"""For pip: the library and the `actrec` command, without ROS. colcon builds with CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

package = ElementTree.parse(Path(__file__).with_name("package.xml"))

setup(
    name="actrec_ros",
    version=package.findtext("version"),
    description=package.findtext("description"),
    license=package.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["actrec_ros", "actrec_ros.*"]),
    package_data={
        "": ["*.*", "templates/*", "static/*"],
        "actrec_ros": ["definitions/*.msg", "models/*.*"],
    },
    install_requires=[
        "apprise",
        "av",
        "flask>=2.0",
        "huggingface_hub",
        "jinja2",
        "numpy>=1.21",
        "onnx",
        "onnxruntime",
        "opencv-python-headless>=4.5.4",
        "paho-mqtt>=1.5",
        "prometheus-client",
        "pyyaml",
        "rosbags>=0.11",
        "safetensors",
        "scikit-learn",
        "scipy",
        "tqdm",
        "waitress>=1.4",
    ],
    entry_points={"console_scripts": ["actrec = actrec_ros.cli.main:main"]},
)
