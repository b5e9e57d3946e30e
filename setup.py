"""Compiles the stages that see every packet, from the same source. With no C compiler they run as plain Python."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import setup

HOT = ("capture", "streams", "wire", "protocol", "records", "pool", "findings", "findings/rules")


def can_compile():
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc"
    trial = [*shlex.split(compiler), f"-I{sysconfig.get_path('include')}", "-fsyntax-only", "-x", "c", "-"]
    try:
        return subprocess.run(trial, input=b"#include <Python.h>\n", capture_output=True).returncode == 0
    except OSError:
        return False


def extensions():
    # In an editable install, compiled modules would hide each later edit.
    if os.environ.get("CEDARSCOPE_PURE") or "editable_wheel" in sys.argv or not can_compile():
        return []
    from mypyc.build import mypycify

    sources = [path for stage in HOT for path in sorted(Path("dissector/cedarscope", stage).glob("[!_]*.py"))]
    # The run-time libraries are absent while building, and their types are checked elsewhere.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    modules = mypycify([*flags, *map(str, sources)], opt_level="2", debug_level="0", group_name="cedarscope.core")
    for module in modules if sys.platform == "linux" else ():
        # Lets the compiler inline our small functions, which it otherwise assumes that another library may replace.
        module.extra_compile_args = [*module.extra_compile_args, "-fno-semantic-interposition", "-fno-plt"]
    return modules


setup(ext_modules=extensions())
