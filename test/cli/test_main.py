import os
import subprocess
import sys

import pytest

from actrec_ros.cli.main import COMMANDS, main


def run_python(code, environment=None):
    command = [sys.executable, "-c", f"import sys\nfrom actrec_ros.cli.main import main\n{code}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("arguments", [[], ["--help"], ["run", "--help"], ["score", "--help"]])
def test_help_imports_no_heavy_library(arguments):
    modules = run_python(
        f"try: main({arguments})\nexcept SystemExit: print(*sys.modules, file=sys.stderr)"
    ).stderr.split()
    assert "argparse" in modules
    assert not {"numpy", "cv2", "av", "yaml", "tqdm", "rclpy"} & set(modules)


@pytest.mark.parametrize("command", COMMANDS)
def test_command_help_prints_usage(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: actrec {command}" in capsys.readouterr().out


def test_main_prevents_library_thread_pools():
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    code = """
main(["run", "missing.mp4"])
import os, cv2, numpy
cv2.blur(numpy.ones((900, 900)) @ numpy.ones((900, 900)), (5, 5))
cv2.resize(numpy.ones((900, 900, 3), "u1"), (2000, 2000))
print(len(os.listdir("/proc/self/task")))
"""
    assert run_python(code, environment).stdout == "1\n"
