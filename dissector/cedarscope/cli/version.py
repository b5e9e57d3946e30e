"""Which build this is. Without a compiler the installation is plain Python, which is many times slower."""

import sys
from importlib.machinery import PathFinder

import cedarscope


def is_compiled() -> bool:
    """Looks for the library that setup.py builds, without the cost of loading it."""
    return PathFinder.find_spec("cedarscope.core__mypyc", cedarscope.__path__) is not None


def version_line() -> str:
    build = "compiled" if is_compiled() else "plain Python"
    return f"cedarscope {cedarscope.__version__} ({build}, on Python {sys.version.split()[0]})"
