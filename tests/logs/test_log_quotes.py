"""missing-wrapper.tar.xz has real logs of 25.14, in which three starters of job 1.0 cannot find USER_JOB_WRAPPER."""

import bz2
import gzip
import json
import lzma
import os
import re
import tarfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from cedarscope import api
from cedarscope.logs.log_file import LogFile
from cedarscope.pool.party import Party
from cedarscope.zone import Zone
from support.command import run, run_on
from support.recordings import recording

STORM = recording("25.14/shared-host-storm.stock")  # cm's logs are rotated, and stamped in Chicago's zone
DROPPING = "QueryWorker: dropping"
NOON = datetime(2027, 1, 2, 12, tzinfo=UTC).timestamp()


@pytest.fixture(scope="module")
def analysis():
    return api.analyze(STORM.capture)


def unpacked(archive, folder):
    with tarfile.open(archive) as logs:
        logs.extractall(folder, filter="data")
    return folder


@pytest.fixture
def storm_logs(tmp_path):
    return unpacked(STORM.capture.with_name("logs.tar.xz"), tmp_path / "logs")


def forget_times(folder):
    for path in folder.rglob("*"):
        os.utime(path, (0, 0))


def line(time, text, stamp="%m/%d/%y %H:%M:%S"):
    return f"{datetime.fromtimestamp(time).astimezone().strftime(stamp)} {text}\n"


def quoted(analysis, folder, daemon, first, last, **more):
    quotes = api.logs(analysis, f"ep1={folder}").lines("ep1", daemon, first, last, **more)
    return [each.text for each in quotes.lines]


@pytest.mark.parametrize("place", ["{}", "{}/cm", "cm={}/cm", "cm.pool.example={}/cm", "192.0.2.1={}/cm"])
def test_a_rotated_log_in_another_zone_is_quoted_however_its_host_is_named(storm_logs, place):
    (finding,) = json.loads(run_on(STORM, "analyze", "--json", "--logs", place.format(storm_logs)).out)["findings"]
    (logged,) = finding["logged"]
    assert DROPPING in logged["text"]
    assert re.fullmatch(r"CollectorLog\.\d{8}T\d{6}", logged["file"])
    assert finding["first"][:18] <= logged["time"][:18] <= finding["last"][:18]


def test_copied_logs_are_read_in_the_readers_zone_and_a_miss_is_explained(storm_logs, set_zone):
    forget_times(storm_logs)
    missed = " ".join(run_on(STORM, "analyze", "--logs", storm_logs).out.split())
    assert (DROPPING in missed, "if that host is in another zone, set TZ" in missed) == (False, True)
    set_zone("CST6CDT,M3.2.0,M11.1.0")
    assert DROPPING in run_on(STORM, "analyze", "--utc", "--logs", storm_logs).out


@pytest.mark.parametrize("zone", ["America/Chicago", "-06:00"])
def test_the_capturing_hosts_zone_is_tried_before_the_readers(storm_logs, zone):
    forget_times(storm_logs)
    analysis = api.analyze(STORM.capture)
    analysis.capture.zone = zone
    assert DROPPING in api.logs(analysis, storm_logs).about(analysis.findings[0]).lines[0].text


def test_another_hosts_log_is_not_quoted(storm_logs):
    out = " ".join(run_on(STORM, "analyze", "--logs", f"ep1={storm_logs}/cm").out.split())
    assert (DROPPING in out, "Add --logs cm=DIR to quote its CollectorLog" in out) == (False, True)
    assert "never names" in run_on(STORM, "analyze", "--logs", f"cn={storm_logs}/cm").err


@pytest.mark.parametrize(
    "text",
    [
        "Create_Process(/nowhere,-p hunter2, ...) failed: (errno=2: 'No such file or directory')",
        'ERROR "Create_Process(/bin/tool hunter2, ...) failed" at line 309 in file tool_daemon_proc.cpp',
        "Failed to execute '/nowhere' with arguments -p hunter2: (errno=2: 'No such file or directory')",
        "Failed to read job arguments from job ad: 'Unbalanced quote starting here: 'hunter2'.",
        "About to exec /bin/job --on-error stop -p hunter2",
        "Attempting to run: /usr/bin/docker create image job --on-error stop -p hunter2",
        "execing: /usr/bin/docker exec HTCJob1_0 job --on-error stop -p hunter2",
        "Arguments updated for executing with singularity: /usr/bin/singularity job --on-error stop -p hunter2",
        "Runnning singularity test for job /bin/job cmd is singularity test job --on-error stop -p hunter2",
    ],
)
def test_a_jobs_arguments_are_not_quoted(analysis, tmp_path, text):
    other = "Create_Process(/nowhere): child failed with errno 2"
    (tmp_path / "StarterLog.slot1").write_text(line(NOON, text) + line(NOON, other))
    said = " ".join(quoted(analysis, tmp_path, "starter", NOON, NOON))
    assert other in said
    assert "hunter2" not in said


def test_a_dead_starter_comes_with_its_reason_and_its_claim_masked(analysis, tmp_path):
    folder = unpacked(Path(__file__).with_name("missing-wrapper.tar.xz"), tmp_path) / "ep1"
    span = (NOON + 3840, NOON + 3870)
    first, *_ = api.logs(analysis, folder).lines("ep1", "starter", *span, job="1.0").lines
    assert ("Cannot find/execute USER_JOB_WRAPPER" in first.text, first.repeats) == (True, 2)
    assert quoted(analysis, folder, "starter", *span, job="2.0") == []
    secrets = re.findall(r"\]([0-9a-f]{64})", (folder / "StartLog").read_text())
    said = " ".join(quoted(analysis, folder, "startd", *span))
    assert (bool(secrets), "ClaimId" in said, any(secret in said for secret in secrets)) == (True, True, False)


@pytest.mark.parametrize(
    "stamp",
    [
        "%m/%d/%y %H:%M:%S",
        "%m/%d/%y %H:%M:%S.250",
        "%-m/%-d %H:%M:%S",
        "%s",
        "%s.250",
        "(%s)",
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S%z",
    ],
)
def test_each_kind_of_stamp(analysis, tmp_path, set_zone, stamp):
    set_zone("IST-5:30")
    lines = [line(NOON + 10 * n, f"(pid:7) (D_ALWAYS) ERROR {chr(97 + n)}\n  no stamp", stamp) for n in range(20)]
    (tmp_path / "StartLog").write_text("".join(lines))
    assert quoted(analysis, tmp_path, "startd", NOON + 70, NOON + 70) == [lines[7].partition("\n")[0]]


@pytest.mark.parametrize("minute", [-70, -40, 20, 70])
def test_the_hour_that_comes_twice(analysis, tmp_path, set_zone, minute):
    set_zone("CET-1CEST,M3.5.0,M10.5.0/3")
    change = datetime(2027, 10, 31, 1, tzinfo=UTC).timestamp()
    (tmp_path / "StartLog").write_text("".join(line(change + 60 * n, f"ERROR {n}") for n in range(-200, 200)))
    (text,) = quoted(analysis, tmp_path, "startd", change + 60 * minute, change + 60 * minute)
    assert text.endswith(f"ERROR {minute}")


def numbered_errors(end="\n"):
    return "".join(line(NOON + 10 * n, f"ERROR {chr(97 + n)}") for n in range(20)).replace("\n", end).encode()


@pytest.mark.parametrize(
    ("name", "compress"),
    [("StartLog.old.gz", gzip.compress), ("StartLog.1.xz", lzma.compress), ("StartLog-20270102.bz2", bz2.compress)],
)
def test_a_compressed_rotation(analysis, tmp_path, name, compress):
    (tmp_path / name).write_bytes(compress(numbered_errors()))
    assert [text[-7:] for text in quoted(analysis, tmp_path, "startd", NOON + 70, NOON + 70)] == ["ERROR h"]


def test_a_compressed_rotation_that_is_cut_short_says_so(analysis, tmp_path):
    (tmp_path / "StartLog.old.gz").write_bytes(gzip.compress(numbered_errors())[:-12])
    lines, notes = api.logs(analysis, f"ep1={tmp_path}").lines("ep1", "startd", NOON, NOON)
    assert (len(lines), ["Only the start of StartLog.old.gz" in note for note in notes]) == (1, [True])


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_each_kind_of_line_end(analysis, tmp_path, end):
    (tmp_path / "StartLog").write_bytes(numbered_errors(end))
    assert [text[-7:] for text in quoted(analysis, tmp_path, "startd", NOON + 70, NOON + 70)] == ["ERROR h"]


def test_a_huge_log_is_not_read_whole(tmp_path):
    with (tmp_path / "StartLog").open("w+") as file:
        for hour in range(200):
            file.seek(hour << 16)
            file.write("".join(["\n", *(line(NOON + 3600 * hour + n, "x" * 40) for n in range(1000))]))
        file.flush()
        reads = []

        class Counting:
            seek = file.seek

            def readline(self, most):
                reads.append(most)
                return file.readline(most)

        log = LogFile(Counting(), Zone(), NOON)
        wanted = NOON + 3600 * 123 + 500
        assert [log.time(each) for each in log.lines(*log.offsets(wanted, wanted + 2))] == [wanted, wanted + 1]
        assert len(reads) < 200


def test_a_run_of_zeros_does_not_hide_what_follows(analysis, tmp_path):
    text = line(NOON, "fine") + "\0" * (2 << 20) + "\n" + line(NOON + 100, "ERROR after")
    (tmp_path / "StartLog").write_text(text)
    assert len(quoted(analysis, tmp_path, "startd", NOON + 100, NOON + 100)) == 1


def test_other_jobs_and_hosts_are_left_out(analysis, tmp_path):
    shadows = ["(1.0) (7): talks to <192.0.2.2:9618>", "(1.0) (7): ERROR mine", "(2.0) (8): ERROR another's"]
    (tmp_path / "ShadowLog").write_text("".join(line(NOON, text) for text in shadows))
    (tmp_path / "StartLog").write_text(line(NOON, "DENIED 192.0.2.22") + line(NOON, "DENIED to 192.0.2.2 for x"))
    forget_times(tmp_path)  # two files that are written on a quarter of an hour would seem to prove a zone
    peers = [Party("", "192.0.2.2")]
    for more in ({"job": "1.0"}, {"peers": peers}):
        assert [text[-4:] for text in quoted(analysis, tmp_path, "shadow", NOON, NOON, **more)] == ["mine"]
    assert [text[-5:] for text in quoted(analysis, tmp_path, "startd", NOON, NOON, peers=peers)] == ["for x"]


def test_quoted_lines_are_masked_and_stay_plain_text(analysis, tmp_path):
    texts = [
        "ERROR <script>\x1b[2J https://me:hunter2@example.org/x",
        "Env = ON_ERROR=x error hunter2",
        "About to exec /bin/x --on error hunter2",
    ]
    (tmp_path / "CollectorLog").write_text("".join(line(analysis.findings[0].first, text) for text in texts))
    page = tmp_path / "page.html"
    out = run_on(STORM, "analyze", "--logs", tmp_path, "--html", page).out
    assert ("ERROR <script>\\x1b[2J" in out, "ERROR &lt;script&gt;\\x1b[2J" in page.read_text()) == (True, True)
    assert "hunter2" not in out + page.read_text()


@pytest.mark.parametrize(("name", "said"), [("absent", "No such file"), ("", "it has no log such as SchedLog")])
def test_a_folder_with_no_logs_is_refused_at_once(tmp_path, name, said):
    result = run("analyze", STORM.capture, "--logs", tmp_path / name)
    assert (result.status, result.out, said in result.err) == (2, "", True)


def test_the_home_of_an_unknown_user_is_a_folder_that_does_not_exist():
    result = run("analyze", STORM.capture, "--logs", "cm=~no-such-user/log")
    assert (result.status, "No such file" in result.err) == (2, True)
