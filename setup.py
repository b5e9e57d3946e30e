"""Compiles the stages that see every packet, from the same source. With no C compiler they run as plain Python.

Python 3.6 must be able to parse this file, to get as far as the message that it is too old.
"""

import os
import shlex
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

STAGES = ("capture", "streams", "wire", "protocol", "records", "pool", "findings", "findings/rules")
# The modules of the outputs that handle every message.
OUTPUTS = """export/datagrams export/frames export/record export/redact export/scope export/spool export/tap export/tcp
    export/transcriber export/write reports/ad_text reports/listing reports/messages reports/text zone""".split()  # noqa: SIM905
TOO_OLD = f"""
cedarscope needs Python 3.11 or later, and this is Python {sys.version.split()[0]}.
Install its RPM, deb or tarball, which bring their own Python (see docs/install.md), or use a newer one:
    sudo dnf install python3.12 python3.12-devel gcc && python3.12 -m venv .venv && .venv/bin/pip install .
"""
NOT_COMPILED = """
cedarscope: WARNING: found no C compiler with Python's headers, so this build is plain Python and many times slower.
Install gcc and python3-devel (python3-dev on Debian) and install again, or use a package: see docs/install.md.
"""


def warn(text):
    """pip hides the output of a build that succeeds, so this also goes straight to the terminal."""
    print(text, file=sys.stderr)
    with suppress(OSError), open("/dev/tty", "w") as terminal:
        print(text, file=terminal)


def can_compile(flags=()):
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc"
    trial = [*shlex.split(compiler), *flags, f"-I{sysconfig.get_path('include')}", "-fsyntax-only", "-x", "c", "-"]
    try:
        return subprocess.run(trial, input=b"#include <Python.h>\n", capture_output=True).returncode == 0
    except OSError:
        return False


def sources_of(stages):
    """A stage is a package or one module."""
    paths = [Path("dissector/cedarscope", stage) for stage in stages]
    return [str(file) for path in paths for file in sorted(path.glob("[!_]*.py")) or [path.with_suffix(".py")]]


def extensions():
    # In an editable install, compiled modules would hide each later edit.
    if os.environ.get("CEDARSCOPE_PURE") or "editable_wheel" in sys.argv:
        return []
    if not can_compile():
        if "bdist_wheel" in sys.argv:  # pip also runs this file twice to ask about it
            warn(NOT_COMPILED)
        return []
    from mypyc.build import mypycify

    # The run-time libraries are absent while building, and their types are checked elsewhere.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    # These let the compiler inline our small functions, which it otherwise assumes that another library may replace.
    tuning = ["-fno-semantic-interposition", "-fno-plt"] if sys.platform == "linux" else []
    # The library is one C file, and this is how GCC shares that among the cores. Clang has no such option.
    parallel = f"-flto={os.cpu_count() or 1}"
    if can_compile([parallel]):
        tuning.append(parallel)
    # In one library, each stage calls the others directly.
    modules = mypycify(
        flags + sources_of([*STAGES, *OUTPUTS]), opt_level="2", debug_level="0", group_name="cedarscope.core"
    )
    for module in modules:
        module.extra_compile_args = module.extra_compile_args + tuning
        module.extra_link_args = module.extra_link_args + tuning
    return modules


def main():
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(TOO_OLD)
    from setuptools import setup

    setup(ext_modules=extensions(), options={"build_ext": {"parallel": 2}})


main()
