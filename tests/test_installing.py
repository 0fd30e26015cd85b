"""The package as others install it, away from the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest
from support import ROOT

pytestmark = pytest.mark.slow


def run(*command, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_package_runs_the_demo(route, tmp_path):
    run(sys.executable, "-m", "venv", "environment", folder=tmp_path)
    scripts = tmp_path / "environment" / ("Scripts" if os.name == "nt" else "bin")
    package = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        run(scripts / "pip", "wheel", "--no-deps", ROOT, folder=tmp_path)
        (package,) = tmp_path.glob("*.whl")
        with zipfile.ZipFile(package) as wheel:
            assert "wordvane/py.typed" in wheel.namelist()
            assert any(name.endswith(".html") for name in wheel.namelist())
    run(scripts / "pip", "install", "--no-compile", package, folder=tmp_path)
    assert "Nearest words" in run(scripts / "wordvane", "demo", folder=tmp_path)
    assert (
        run(scripts / "wordvane", "similar", "wordvane-demo.safetensors", "socket", folder=tmp_path).count("\n") == 10
    )
