"""Each cause of a failed or slow transfer is told in its own words, and for whoever can mend it."""

from pathlib import Path

import pytest

from cedarscope import api
from cedarscope.findings.occurrence import ERROR, NOTE, WARNING
from support import packets
from support.built_transfers import (
    ACK,
    AP,
    CLAIM,
    EP,
    JOB,
    SHADOW,
    STARTER,
    ad,
    begun,
    control,
    ended,
    queued,
    talk,
    until,
)
from support.cedar import message
from support.command import run, run_on
from support.judging import alarms, judge
from support.recordings import recording

CAPTURES = Path(__file__).parent / "captures"


def findings_of(name, keys=True):
    folder = CAPTURES / name
    return judge(packets.read(folder / "capture.pcap.gz"), folder / "keys.log" if keys else None)


def only(frames):
    (finding,) = [each for each in judge(frames) if each.name != "cleartext-secret"]
    return finding


def failing(side, output, reason, subcode=0, code=None, final=None):
    sender = STARTER if output else SHADOW
    code = code or (13 if side == sender else 12)
    ack = message(ad(Result=-1, HoldReasonCode=code, HoldReasonSubCode=subcode, HoldReason=reason))
    transfer = begun(1, output, final=final).send(sender, b"x")
    return only(until(5, control(), ended(transfer, sender, ack if side == sender else ACK, ack)))


def plugin(error, url="https://web/a"):
    return f"FILETRANSFER:1:non-zero exit (1) from curl_plugin. |Error: {error} ( URL file = {url} )|"


def test_real_failures_of_files():
    causes = {each.jobs[0]: (each.evidence["cause"], each.fix_by) for each in alarms(findings_of("failed-files"))}
    assert causes == {
        "1.0": ("output-not-made", "user"),
        "2.0": ("input-missing", "user"),
        "3.0": ("folder-missing", "user"),
        "4.0": ("permission", "user"),
        "5.0": ("permission", "user"),
        "6.0": ("disk-full", "admin"),
        "7.0": ("size-limit", "user"),
    }


def test_real_failures_of_urls():
    findings = alarms(findings_of("failed-urls"))
    assert {each.evidence["cause"]: each.fix_by for each in findings} == {"http-404": "user", "url-dns": "network"}
    (sealed,) = alarms(findings_of("failed-urls", keys=False))
    assert (sealed.certainty, sealed.count) == ("inferred", 2)
    assert not any("network" in each.summary or "disk" in each.summary for each in (*findings, sealed))


@pytest.mark.parametrize(
    ("reason", "cause", "fix_by"),
    [
        (plugin("The requested URL returned error: 403"), "http-403", "user"),
        (plugin("The requested URL returned error: 503"), "http-503", "admin"),
        (plugin("Could not resolve proxy: squid"), "url-dns", "network"),
        (plugin("Failed to connect to web port 443: Connection timed out"), "url-timeout", "network"),
        (plugin("Failed to connect to web port 443: Connection refused"), "url-connect", "network"),
        (plugin("SSL certificate problem: certificate has expired"), "url-certificate", "admin"),
        (plugin("could not open local file a, error 28 (No space left on device)"), "disk-full", "admin"),
        (plugin("something new") + "|FILETRANSFER:1:Failed to execute stash_plugin -classad", "url", "admin"),
        ("FILETRANSFER:1:FILETRANSFER: plugin for type s4 not found!", "plugin-missing", "admin"),
        ("FILETRANSFER:1:File transfer plugin box timed out after 72000 seconds.", "plugin-timeout", "admin"),
    ],
)
def test_a_plugins_failure_is_not_a_failure_to_write(reason, cause, fix_by):
    finding = failing(STARTER, False, reason, 256)
    assert (finding.evidence["cause"], finding.fix_by) == (cause, fix_by)
    assert "Every byte" not in finding.summary and "not the network" not in finding.summary
    assert ("alice" in finding.summary) == (fix_by == "user")


@pytest.mark.parametrize(
    ("error", "url", "cause"),
    [
        ("could not open local file /x/timeout.sh, error 28 (No space left on device)", "https://web/a", "disk-full"),
        ("could not open local file certificate.pem, error 13", "https://web/certificate.pem", "url"),
        (
            "Failed to connect to timeouts.example port 80: Connection refused",
            "http://timeouts.example:80/",
            "url-connect",
        ),
        ("Failed to connect to web port 443: No route to host", "https://web/path/to/host/a", "url-connect"),
        ('Get "https://web/a": dial tcp 192.0.2.9:443: i/o timeout', "https://web/a", "url-timeout"),
    ],
)
def test_the_name_of_a_file_or_a_server_is_no_cause(error, url, cause):
    assert failing(STARTER, False, plugin(error, url), 256).evidence["cause"] == cause


@pytest.mark.parametrize(
    ("side", "output", "final", "error", "cause", "fix_by", "advised"),
    [
        (SHADOW, True, True, "(errno 122) Disk quota exceeded", "quota", "admin", "quota"),
        (SHADOW, True, True, "(errno 116) Stale file handle", "file-system", "admin", "mount"),
        (SHADOW, True, False, "(errno 2) No such file or directory", "spool", "admin", "SPOOL"),
        (SHADOW, True, True, "remaps resulted in a cycle: a", "remap", "user", "transfer_output_remaps"),
        (STARTER, False, False, "(errno 13) Permission denied", "permission", "admin", "EXECUTE"),
        (STARTER, True, False, "(errno 2) No such file or directory", "output-not-made", "user", "checkpoint"),
    ],
)
def test_an_error_is_read_with_its_place(side, output, final, error, cause, fix_by, advised):
    finding = failing(side, output, f"file /x: {error}", final=final)
    assert (finding.evidence["cause"], finding.fix_by) == (cause, fix_by)
    assert advised in finding.advice


def test_an_unknown_reason_is_quoted_and_nothing_more():
    finding = failing(SHADOW, True, "the moon is full", 2)
    assert "the moon is full" in finding.summary and "network" not in finding.summary
    assert (finding.advice, finding.fix_by) == (f"Read the ShadowLog on {AP} at that time.", "admin")


def test_a_starter_that_cannot_begin_a_transfer_says_so():
    def erring(text):
        return until(5, control().send(1, message(284, ad(EventTypeNumber=21, ErrorMsg=text))).close(1))

    (finding,) = alarms(judge(erring("Could not initiate file transfer")))
    assert (finding.name, finding.evidence["cause"], finding.jobs) == ("transfer-failed", "not-begun", ["1.0"])
    assert "transfer-failed" not in [each.name for each in judge(erring("Failed to execute"))]


def test_the_closer_is_not_blamed_when_the_other_side_left_first():
    cut = begun(5000).send(SHADOW, b"x" * 3000).wait(1.3).close(STARTER)
    (finding,) = alarms(judge(until(9, control().wait(2).close(0), cut)))
    assert (finding.name, finding.hosts[0], finding.evidence["closed_by"]) == ("early-close", AP, EP)
    assert "ShadowLog" in finding.advice


def test_a_side_that_times_out_is_not_blamed_for_the_others_silence():
    def blamed(seconds):
        return only(until(30, begun(5000).send(SHADOW, b"x" * 3000).wait(seconds).close(STARTER))).hosts[0]

    assert (blamed(20), blamed(2)) == (AP, EP)


def test_a_stall_that_ends_in_a_timeout_is_one_finding_about_the_side_that_stalled():
    finding = only(until(310, begun(5000).send(SHADOW, b"x" * 3000).wait(300).close(STARTER)))
    assert (finding.name, finding.severity, finding.hosts[0]) == ("transfer-stalled", ERROR, AP)
    assert "gave up" in finding.summary


@pytest.mark.parametrize("keys", [True, False])
def test_the_cut_of_a_transfer_that_was_joined_late(keys):
    folder = Path(__file__).parents[1] / "protocol/captures/crash-mid-transfer"
    (finding,) = alarms(judge(packets.read(folder / "capture.pcap.gz"), folder / "keys.log" if keys else None))
    assert finding.name == "early-close"
    assert "a job's files" in finding.summary and "under way when the capture began" in finding.summary


def paced(bursts, seconds, window_closes=False):
    conversation = begun(bursts * 20_000)
    for _ in range(bursts):
        conversation.send(SHADOW, b"x" * 20_000, acked=False).ack(STARTER, window=0 if window_closes else 65535)
        conversation.wait(seconds)
        if window_closes:
            conversation.ack(STARTER)
    return until(int(bursts * seconds) + 5, ended(conversation))


def trickle():
    conversation = begun(20_000)
    for _ in range(20):
        conversation.wait(1.5).send(SHADOW, b"x" * 1000)
    return until(35, ended(conversation))


@pytest.mark.parametrize(
    ("frames", "cause", "host", "severity"),
    [
        (until(65, queued(60)), "queue", AP, NOTE),
        (until(205, queued(200)), "queue", AP, WARNING),
        (paced(20, 1), "sender", AP, NOTE),
        (paced(20, 1, window_closes=True), "receiver", EP, NOTE),
        (paced(10, 20, window_closes=True), "receiver", EP, WARNING),
        (trickle(), "path", AP, NOTE),
    ],
    ids=["queue", "long-queue", "sender", "receiver", "very-slow-receiver", "path"],
)
def test_a_slow_transfer_says_where_its_time_went(frames, cause, host, severity):
    finding = only(frames)
    assert (finding.name, finding.evidence["cause"]) == ("transfer-slow", cause)
    assert (finding.hosts[0], finding.severity) == (host, severity)


def test_common_files_are_not_told_as_a_job():
    slot = talk(AP, EP, (0, message(444, CLAIM, 1, JOB | {"ProcId": -1000})), (1, message(1)))
    finding = only(until(65, slot, queued(60)))
    assert finding.summary.startswith("The common files of cluster 1 took")
    assert (finding.jobs, finding.evidence["job"]) == ([], None)


def test_transfers_give_their_owner_their_time_and_totals(tmp_path):
    capture = packets.write(tmp_path / "in.pcap", until(65, control(), queued(60)))
    (transfer,), (row,) = api.transfers(capture), run("transfers", capture, "--json").rows()
    assert (transfer.owner, row["owner"]) == ("alice", "alice")
    assert transfer.spent.queue == pytest.approx(60, abs=0.1) == row["spent"]["queue"]
    assert sum(transfer.spent) == pytest.approx(transfer.ended - transfer.started)
    assert "time went to: queue 60 s" in run("transfers", capture).out
    totals = run("transfers", capture, "--json", "--totals").rows()
    assert [(each["by"], each["name"], each["transfers"]) for each in totals] == [
        ("host", EP, 1),
        ("host", AP, 1),
        ("user", "alice", 1),
    ]


def test_real_loss_is_counted_alike_with_keys_and_without():
    found = recording("lossy-input.stock")
    resent = [run_on(found, "transfers", "--json", keys=keys).rows()[0]["resent"] for keys in (True, False)]
    assert resent[0] == resent[1] > 15_000
