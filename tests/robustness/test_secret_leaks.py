"""Searches every output for the made-up secrets of a real pool: see lab/scenarios/secrets.py."""

import gc
import inspect
import re
import subprocess
import sys

import pytest
from scapy.all import rdpcap, sniff

from cedarscope import api
from cedarscope.layers import CedarSession
from cedarscope.logs.folder import LOG_NAMES
from cedarscope.pool.usage import KEYS
from cedarscope.wire.classad import Ad, Attribute
from lab.scenarios import secrets as scenario
from support.command import run, run_on
from support.leaks import MARKED, marks_in, write_unmasked

# These are in transferred files, which are no messages, or stay on their host.
NOT_IN_MESSAGES = {
    *("MARKED_dag_variable", "MARKED_output_file", "MARKED_starter_environment"),
}


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("leaks") / "export.pcapng"
    run_on(MARKED, "export", "-o", path)
    return path


def test_the_recording_carries_the_marks():
    values = _raw([message.fields for message in api.messages(MARKED.capture, MARKED.keys)])
    sent = marks_in(" ".join(str(value).replace("\\x00", " ") for value in values))
    assert marks_in(inspect.getsource(scenario)) - sent == NOT_IN_MESSAGES


def _raw(value):
    if isinstance(value, dict):
        return _raw(list(value.values()))
    if isinstance(value, list | tuple):
        return [part for item in value for part in _raw(item)]
    return value.lines() if isinstance(value, Ad) else [value]


@pytest.mark.parametrize(
    "line",
    [
        *("analyze", "analyze --json", "messages -v", "messages --json", "ads --long", "ads --json"),
        *("ads --af SITE_PASSWORD Name", "ads --long --history ap.pool.example"),
        *("jobs", "jobs --json", "transfers", "transfers --json"),
        *("jobs --job 1.0", "jobs --job 2.0", "jobs --job 3.0", "jobs --by host", "jobs --by host --json"),
        *("transfers --totals", "transfers --totals --json", "transfers --job 1.0"),
    ],
)
def test_no_command_prints_a_mark(line):
    printed = run_on(MARKED, *line.split())
    assert re.search(r"ep1|ap\.pool|192\.0\.2", printed.out)
    assert marks_in(printed.out + printed.err) == set()


@pytest.mark.parametrize("form", [(), ("--json",)], ids=["text", "json"])
@pytest.mark.parametrize("subject", ["1.0", "2.0", "3.0", "ep1"])
def test_no_answer_of_why_has_a_mark(subject, form):
    printed = run("why", subject, MARKED.capture, "--keys", MARKED.keys, *form)
    assert ('"state"' if form else "What happened") in printed.out
    assert marks_in(printed.out + printed.err) == set()


@pytest.mark.parametrize("form", [(), ("--json",)], ids=["text", "json"])
@pytest.mark.parametrize("key", KEYS)
def test_no_row_of_who_has_a_mark(key, form):
    printed = run_on(MARKED, "who", "--by", key, *form)
    assert re.search(r"ep1|ap\.pool|192\.0\.2", printed.out)
    assert marks_in(printed.out + printed.err) == set()


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Built logs, with the same lines at the time of each finding."""
    folder = tmp_path_factory.mktemp("logs")
    texts = (
        "ERROR in a built log: http://bob:MARKED_logged_password@desk/gone?token=MARKED_logged_query",
        "Failed to execute '/nowhere' with arguments -p MARKED_logged_reason: (errno=2: 'No such file or directory')",
        "Create_Process(/nowhere,-p MARKED_logged_arguments, ...) failed: (errno=2: 'No such file or directory')",
    )
    times = sorted(finding.first for finding in api.analyze(MARKED.capture, MARKED.keys).findings)
    for name in LOG_NAMES.values():
        (folder / name).write_text("".join(f"{int(time)} {text}\n" for time in times for text in texts))
    return ["--logs", f"ap={folder}", "--logs", f"ep1={folder}"]


@pytest.mark.parametrize("form", [(), ("--json",)], ids=["text", "json"])
@pytest.mark.parametrize("command", ["analyze", "why 3.0"])
def test_no_quoted_line_has_a_mark(command, form, logs):
    printed = run(*command.split(), MARKED.capture, "--keys", MARKED.keys, *logs, *form)
    assert "ERROR in a built log" in printed.out
    assert marks_in(printed.out + printed.err) == set()


def test_the_page_has_no_mark(tmp_path, logs):
    run_on(MARKED, "analyze", "--html", tmp_path / "page.html", *logs)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "/gone" in page
    assert marks_in(page) == set()


def test_an_export_has_no_mark(export):
    assert marks_in(export.read_bytes().decode("latin-1")) == set()
    # In the file, the edge of a segment could cut a mark in two.
    everything = run("messages", export, "-v", "--show-secrets").out
    assert "DB_PASSWORD" in everything
    assert marks_in(everything) == set()


@pytest.mark.parametrize(
    "option", ["--headers", "--job=1.0", "--job=2.0", "--job=3.0", "--finding=transfer-failed", "--finding=job-held"]
)
def test_a_narrower_export_has_no_mark(option, tmp_path):
    path = tmp_path / "export.pcapng"
    run_on(MARKED, "export", "-o", path, option)
    assert marks_in(path.read_bytes().decode("latin-1") + run("messages", path, "-v", "--show-secrets").out) == set()


@pytest.mark.parametrize("form", [(), ("--json",)], ids=["text", "json"])
def test_live_prints_no_mark(form):
    argv = [sys.executable, "-m", "cedarscope", "live", "-i", "-", "--keys", MARKED.keys, *form]
    done = subprocess.run(argv, input=MARKED.capture.read_bytes(), capture_output=True, check=True)
    assert b"transfer-failed" in done.stdout and b"/gone" in done.stdout
    assert marks_in((done.stdout + done.stderr).decode()) == set()


def test_the_library_gives_no_mark():
    inputs = MARKED.capture, MARKED.keys
    shown = [message.shown() for message in api.messages(*inputs)]
    for ad in api.ads(*inputs):
        shown += [ad, ad.items(), ad.to_dict(), ad.get("SITE_PASSWORD")]
    for transfer in api.transfers(*inputs):
        shown += [transfer.reason, [(file.name, file.url) for file in transfer.files]]
    shown += [(job.claim, job.outcome, job.reason, job.steps) for job in api.jobs(*inputs)]
    shown += [(found.summary, found.advice, found.log_line, found.evidence) for found in api.analyze(*inputs).findings]
    assert "/gone" in str(shown)
    assert marks_in(str(shown)) == set()


def test_scapy_shows_no_mark():
    messages = sniff(offline=str(MARKED.capture), session=CedarSession(keys=MARKED.keys))
    shown = "".join(f"{packet.show(dump=True)}{packet.summary()}{packet!r}" for packet in messages)
    assert "DB_PASSWORD" in shown
    assert marks_in(shown) == set()


def test_scapy_shows_no_mark_in_single_packets(tmp_path):
    packets = rdpcap(str(write_unmasked(tmp_path / "plain.pcapng")))
    shown = "".join(f"{packet.show(dump=True)}{packet.summary()}{packet!r}" for packet in packets)
    assert "DB_PASSWORD" in shown
    assert marks_in(shown) == set()


def test_no_parsed_line_outlives_its_capture():
    def parsed_lines():
        gc.collect()
        return sum(isinstance(each, Attribute) for each in gc.get_objects())

    before = parsed_lines()
    assert [message.shown() for message in api.messages(MARKED.capture, MARKED.keys)]
    assert parsed_lines() == before


def test_the_lines_that_ads_share_hold_no_secret():
    ads = [ad for message in api.messages(MARKED.capture, MARKED.keys) if (ad := message.ad("job")) and ad.items()]
    shared = str(list(ads[0].known_lines))
    assert "ClusterId" in shared
    assert marks_in(shared) == set()
    assert not re.search("[0-9a-f]{64}", shared)
