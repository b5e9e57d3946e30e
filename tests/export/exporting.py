"""Runs the command, and gives what it printed in a form that is the same for a capture and its export."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout

from cedarscope.cli import main

# Frames and connections are numbered afresh, and the rest is what the format says that it changes.
CHANGED = {"frame", "frames", "connection", "size", "chunk", "not_captured", "spent", "resent"}
CHANGED |= {"CedarscopeExport", "CedarscopeFiller", "Nonce", "ECDHPublicKey"}


def attempt(*words):
    """The exit status, standard output and standard error."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(word) for word in words])
    return status, out.getvalue(), err.getvalue()


def run(*words):
    status, out, err = attempt(*words)
    assert status == 0, err
    return out


def export(folder, *words):
    path = folder / "export.pcapng"
    run("export", *words, "-o", path)
    return path


def listing(command, *words):
    out = run(command, *words, "--json")
    if command == "ads":
        return json.loads(out)
    return [json.loads(line, object_hook=_unchanged) for line in out.splitlines()]


def findings(*words):
    return json.loads(run("analyze", *words, "--json"))["findings"]


def verdicts(*words):
    return {finding["name"] for finding in findings(*words)}


def told(*words):
    """The findings in their own words."""
    kept = ("name", "severity", "certainty", "count", "summary", "advice")
    return sorted(tuple(finding[name] for name in kept) for finding in findings(*words))


def _unchanged(value):
    return {name: item for name, item in value.items() if name not in CHANGED}
