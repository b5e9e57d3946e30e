"""Running commands and waiting for their effects."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path


class LabError(Exception):
    """The lab could not do what was asked."""


def run(*argv: str | Path, check: bool = True, timeout: float = 120) -> str:
    """Run a command to its end and return its standard output."""
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout)
    if check and done.returncode:
        raise LabError(f"`{' '.join(map(str, argv))}` exits {done.returncode}: {done.stdout}{done.stderr}".strip())
    return done.stdout


def until(test: Callable[[], object], what: str, seconds: float = 90) -> None:
    """Wait for `test` to give a true value. `what` names the awaited thing if it never comes."""
    deadline = time.monotonic() + seconds
    while not test():
        if time.monotonic() > deadline:
            raise LabError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
