"""What an installation says about itself. packaging/test tries the packages."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from cedarscope import __version__
from cedarscope.capture import merge
from support import packets
from support.command import run

ROOT = Path(__file__).resolve().parents[2]
IS_PLAIN = merge.__file__.endswith(".py")


def setup_py(preparation, **environment):
    """Runs it as pip does to build a wheel, but with a stand-in for setuptools."""
    code = f"""
import runpy, sys, types
sys.modules["setuptools"] = types.SimpleNamespace(setup=lambda ext_modules, options: print(ext_modules))
sys.argv = ["setup.py", "bdist_wheel"]
{preparation}
runpy.run_path("setup.py")
"""
    options = {"cwd": ROOT, "env": os.environ | environment, "start_new_session": True}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def test_the_version_says_which_build_this_is():
    build = "plain Python" if IS_PLAIN else "compiled"
    assert run("--version").out.startswith(f"cedarscope {__version__} ({build}, on Python 3.")


def test_only_a_plain_build_says_that_it_is_slow_on_a_large_capture(tmp_path):
    capture = packets.write(tmp_path / "large.pcap", [packets.Frame(packets.START, bytes(1 << 16))] * 330)
    assert ("plain Python build" in run("analyze", capture).err) == IS_PLAIN


def test_a_build_with_no_compiler_warns():
    done = setup_py("", CC="no-compiler", CEDARSCOPE_PURE="")
    assert (done.stdout, "plain Python and many times slower" in done.stderr) == ("[]\n", True)


def test_an_old_python_is_told_what_to_do():
    done = setup_py("sys.version_info = (3, 9, 18)")
    assert (done.returncode, "needs Python 3.11 or later" in done.stderr) == (1, True)


@pytest.mark.parametrize("version", ["3.6", "3.9", "3.10"])
def test_an_old_python_needs_no_mypy_to_get_that_far(version):
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"])
    assert [each.name for each in wanted if each.marker.evaluate({"python_version": version})] == [
        "setuptools",
        "wheel",
    ]
