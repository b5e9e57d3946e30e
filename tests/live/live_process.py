"""Runs `cedarscope live -i -` as a user would, and can keep its pipe open."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import contextmanager

LIVE = [sys.executable, "-m", "cedarscope", "live", "-i", "-"]
PATIENCE = 60


def piped(data, *options, command=LIVE):
    done = subprocess.run([*command, *map(str, options)], input=data, capture_output=True, timeout=PATIENCE)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def kept_open(data, *options, command=LIVE, stdout=subprocess.PIPE):
    environment = os.environ | {"TERM": "xterm"}
    environment.pop("PYTHONUNBUFFERED", None)  # it would hide a missing flush
    argv = ["timeout", "--foreground", str(PATIENCE), *command, *map(str, options)]  # which passes signals on
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.PIPE, env=environment) as live:
        try:
            live.stdin.write(data)
            live.stdin.flush()
            yield live
        finally:
            live.terminate()


def plain(recording):
    return gzip.decompress(recording.capture.read_bytes())


def objects(text):
    return [json.loads(line) for line in text.splitlines()]
