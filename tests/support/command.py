"""Runs the command in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from cedarscope.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run(*words):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main([str(word) for word in words])
        except SystemExit as usage:
            status = usage.code
    return Result(status, out.getvalue(), err.getvalue())


def run_on(recording, command, *words, keys=True):
    """Runs a command on a recording, and requires that it succeeds."""
    result = run(command, recording.capture, *(["--keys", recording.keys] * keys), *words)
    assert result.status == 0, result.err
    return result
