"""The command, fed through a pipe, which needs no root."""

import http.client
import json
import os
import pty
import re
import signal
import socket
import sys
import time
from contextlib import suppress

import pytest
from live_process import kept_open, objects, piped, plain

from cedarscope.pipeline.analysis import analyze
from cedarscope.reports.summary_json import finding_json
from support import packets
from support.recordings import recording

CUT = recording("partial-get.stock")
HEALTHY = recording("healthy.stock")
# Any import once privileges are gone would fail for an installation under /root.
WITH_NO_LATE_IMPORT = """
import sys
from cedarscope import cli
from cedarscope.live import privileges

class Unreadable:
    def find_spec(self, name, *_):
        print("Traceback: imported late:", name, file=sys.stderr)

def drop(account, drop=privileges.drop):
    drop(account)
    sys.meta_path.insert(0, Unreadable())

privileges.drop = drop
sys.exit(cli.main(["live", "-i", "-", *sys.argv[1:]]))
"""
STRICT = [sys.executable, "-c", WITH_NO_LATE_IMPORT]


def test_json_is_one_finding_a_line_and_the_summary_goes_to_stderr():
    done = piped(CUT.capture.read_bytes(), "--json", "--keys", CUT.keys, command=STRICT)
    assert done.returncode == 0
    assert objects(done.stdout) == [
        {"status": "raised"} | finding_json(finding) for finding in analyze(CUT.capture, CUT.keys).findings
    ]
    assert "Found 1 error" in done.stderr


def test_a_finding_is_one_line_and_the_summary_lists_the_slots():
    first, rest = piped(plain(CUT), "--keys", CUT.keys, command=STRICT).stdout.split("\n", 1)
    assert re.fullmatch(r"\S+Z ERROR partial-get: .*disk\.vmss.* Next step: .*", first)
    assert re.search(r"^Slots: \d+\n.*\n  slot1@ep1\.pool\.example ", rest, re.MULTILINE)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_finding_comes_while_the_pipe_is_open_and_a_signal_brings_the_summary(number):
    with kept_open(plain(CUT)) as live:
        assert b"partial-get" in live.stdout.readline()
        live.send_signal(number)
        assert b"Found 1 error" in live.stdout.read()
        assert live.wait() == 0


def test_a_timeout_fires_on_a_silent_pipe(tmp_path):
    frames = packets.read(recording("stalled-transfer.stock").capture)
    findings = analyze(recording("stalled-transfer.stock").capture).findings
    (stall,) = [finding for finding in findings if finding.name == "transfer-stalled"]
    start = packets.write(tmp_path / "start.pcap", [frame for frame in frames if frame.time < stall.first + 3])
    assert "transfer-stalled" not in piped(start.read_bytes(), "--json", "--set", "stall_seconds=4").stdout
    with kept_open(start.read_bytes(), "--json", "--set", "stall_seconds=4") as live:
        assert json.loads(live.stdout.readline())["name"] == "transfer-stalled"


def test_a_writer_that_buffers_gets_advice():
    with kept_open(plain(HEALTHY)[:4096]) as live:
        assert b"give tcpdump -U" in live.stderr.readline()


def test_metrics_are_served_on_loopback():
    with kept_open(plain(CUT), "--metrics", "0", "--keys", CUT.keys, command=STRICT) as live:
        port = int(re.search(rb"http://127\.0\.0\.1:(\d+)/metrics", live.stderr.readline())[1])
        text = ""
        while 'cedarscope_findings_total{name="partial-get",severity="error"} 1.0' not in text:
            time.sleep(0.1)
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("GET", "/metrics", headers={"Accept-Encoding": "identity"})
            text = connection.getresponse().read().decode()
        live.terminate()
        assert live.stderr.read() == b""
    assert re.search(r'^cedarscope_ads\{type="slot"\} [1-9]', text, re.MULTILINE)
    assert "pool.example" not in text
    assert "192.0.2" not in text


def test_a_terminal_gets_the_screen_and_then_the_summary():
    ours, theirs = pty.openpty()
    with kept_open(plain(CUT), "--keys", CUT.keys, command=STRICT, stdout=theirs) as live:
        os.close(theirs)
        shown = b""
        while b"partial-get" not in shown:
            shown += os.read(ours, 65536)
        live.terminate()
        with suppress(OSError):  # how Linux ends a terminal's output
            while piece := os.read(ours, 65536):
                shown += piece
        assert live.stderr.read() == b""
    os.close(ours)
    screen, summary = shown.split(b"\x1b[?1049l")
    assert b"Busiest clients" in screen
    assert b"Found 1 error" in summary


def test_damage_gives_the_results_so_far():
    done = piped(plain(CUT) + b"\xff" * 64)
    assert done.returncode == 2
    assert "partial-get" in done.stdout
    assert f"standard input: damaged at byte {len(plain(CUT))}" in done.stderr


@pytest.mark.parametrize(
    ("data", "options", "complaint"),
    [
        (b"", [], "standard input: empty"),
        (b"12:00:00.000000 IP 192.0.2.1.9618 > 192.0.2.2.40000\n", [], "not a pcap or pcapng capture"),
        (b"", ["-f", "port 9618"], "-f filters an interface"),
        (b"", ["--pid", "1"], "add --keylog"),
        (b"", ["--keys", "no-such-file"], "no-such-file: No such file"),
        (b"", ["--record", "/dev/null"], "/dev/null: Not a directory"),
        (b"", ["--user", "no-such-user"], "there is no user no-such-user"),
    ],
)
def test_bad_usage_is_one_line(data, options, complaint):
    done = piped(data, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = piped(b"", "--metrics", port)
    assert done.stderr == f"cedarscope: cannot serve metrics on 127.0.0.1 port {port}: Address already in use\n"
