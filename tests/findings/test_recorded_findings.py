"""The findings due for each recording, and none that is not: as recorded, and with the capture spoiled."""

import re
import zlib

import pytest

from cedarscope.findings.occurrence import NOTE
from support import packets
from support.cedar import message
from support.judging import alarms, announcements, judge, lossy, names, spoiled
from support.recordings import recording, recordings

HEALTHY = [found for found in recordings() if found.healthy]
FAULTY = [found for found in recordings() if not found.healthy]


def host(number):
    return f"192.0.2.{number}"


def findings_of(name, keys=True, **options):
    found = recording(name)
    return judge(packets.read(found.capture), found.keys if keys else None, **options)


@pytest.mark.parametrize("found", FAULTY, ids=str)
def test_a_fault_is_found_on_the_right_host_with_keys_and_without(found):
    frames, want = packets.read(found.capture), found.expected
    for keys in {found.keys, None} if found.sealed else {None}:
        findings, readable = judge(frames, keys), keys or not found.sealed
        assert set(names(alarms(findings))) <= {want["due"], *want.get("may", [])}
        assert not any(host(want.get("innocent")) in finding.hosts for finding in alarms(findings))
        if want.get("needs_keys") and not readable:
            continue
        due, *others = [finding for finding in findings if finding.name == want["due"]]
        assert 1 + len(others) == want.get("findings", 1)
        assert host(want["host"]) in due.hosts
        assert (due.severity == NOTE) == bool(want.get("note"))
        assert due.frames and due.advice
        if "machine" in want and readable:
            assert due.machines[0] == want["machine"]
        assert not any(want.get("innocent_machine") in finding.machines for finding in alarms(findings))
        if "closed_by" in want:
            assert due.evidence["closed_by"] == host(want["closed_by"])
        if readable:
            assert want.get("evidence", {}).items() <= due.evidence.items()
        if readable and (said := found.truth.get("starter_says")):
            written, announced = map(int, re.findall(r"\d+", said))
            assert due.evidence["announced"] == announced
            assert 0 <= due.evidence["delivered"] - written <= 262_144


@pytest.mark.parametrize("found", HEALTHY, ids=str)
def test_a_healthy_pool_raises_no_alarm_however_it_was_captured(found):
    frames, seed = packets.read(found.capture), zlib.crc32(found.name.encode())
    assert alarms(judge(frames, found.keys)) == alarms(judge(frames)) == []
    for number, (how, copy) in enumerate(spoiled(frames, seed).items()):
        assert alarms(judge(copy, found.keys if (seed + number) % 2 else None)) == [], how


@pytest.mark.parametrize("found", recordings(r"23.9/healthy-udp"), ids=str)
def test_datagrams_that_the_capture_dropped_are_not_blamed_on_the_network(found):
    frames = packets.read(found.capture)
    for seed in range(12):
        assert alarms(judge(lossy(frames, seed), found.keys if seed % 2 else None)) == [], seed


@pytest.mark.parametrize("found", FAULTY, ids=str)
def test_every_packet_twice_changes_nothing(found):
    frames = packets.read(found.capture)
    once, twice = (
        [(finding.name, finding.severity, finding.count, finding.hosts) for finding in judge(copy, found.keys)]
        for copy in (frames, packets.duplicate(frames))
    )
    assert once == twice


@pytest.mark.parametrize("name", ["partial-get.stock", "reset-on-output.stock", "stalled-transfer.stock"])
@pytest.mark.parametrize("keys", [True, False])
def test_a_transfer_is_judged_past_a_hole_in_its_data(name, keys):
    found = recording(name)
    frames = packets.read(found.capture)
    bulk = [number for number, frame in enumerate(frames, 1) if frame.length > 1400 and host(1) not in frame.headers]
    findings = judge(packets.drop(frames, *bulk[40:44]), found.keys if keys else None)
    assert names(findings) == sorted(["capture-incomplete", found.expected["due"]])


@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("snap-length", lambda frames: packets.snap(frames, 96)),
        ("missing-packets", lambda frames: lossy(frames, 1, 0.05)),
        ("one-direction", lambda frames: packets.one_direction(frames, host(11))),
    ],
)
def test_a_spoiled_capture_is_told_how_to_do_better(reason, spoil):
    frames = packets.read(recording("healthy.stock").capture)
    assert judge(frames) == []
    (note,) = [finding for finding in judge(spoil(frames)) if finding.evidence.get("reason") == reason]
    assert (note.name, note.severity) == ("capture-incomplete", NOTE)
    assert note.advice


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("partial-get.clear", ["The shadow on ap.pool.example", "byte 427,160 of 4,296,162,111", "itself went away"]),
        ("reset-on-output.stock", ["The shadow on ap.pool.example (192.0.2.2) reset", "job 1.0's output"]),
        ("write-failure.stock", ["Every byte", "results/job.out", "not the network or a firewall"]),
        ("missing-output.raw", ["exited with code 0", "never sent"]),
        ("hibernate-overwritten.stock", ["its own startd", "overwrote", "not the cause"]),
        ("built/old-reset-on-output.raw", ["first said why", "/mnt/smb/alice/run/model.out"]),
        ("auth-failure.stock", ["signature does not match"]),
        ("expired-token.stock", ["The token expired"]),
        ("foreign-token.stock", ["no token issued by the trust domain cm.pool.example"]),
        ("frozen-authentication.stock", ["in the middle of authentication"]),
        ("ccb-no-callback.stock", ["ep1.pool.example (192.0.2.11) did call"]),
    ],
)
def test_one_cause_is_one_finding_in_plain_words(name, phrases):
    (finding,) = alarms(findings_of(name))
    assert [phrase for phrase in phrases if phrase not in finding.summary] == []


@pytest.mark.parametrize("name", ["denied.stock", "partial-get.stock"])
@pytest.mark.parametrize("keys", [True, False])
def test_a_fault_is_announced_once_and_within_two_seconds(name, keys):
    found = recording(name)
    frames = packets.read(found.capture)
    ticks = [packets.Frame(frames[0].time + tenth / 10, b"") for tenth in range(100)]
    ((news, time),) = announcements(packets.merge(frames, ticks), found.keys if keys else None)
    finding = news.finding
    assert finding.name == found.expected["due"]
    assert time - finding.first < 1.7


def test_with_no_keys_missing_output_is_a_note():
    frames = packets.read(recording("healthy.stock").capture)
    (port,) = {frame.headers.sport for frame in frames if b"Command = 61001" in frame.headers.payload}
    (note,) = judge([frame for frame in frames if port not in (frame.headers.sport, frame.headers.dport)])
    assert (note.name, note.severity, note.certainty) == ("missing-output", NOTE, "inferred")


def test_the_broker_alone_sees_that_no_call_came_back():
    frames = packets.read(recording("ccb-no-callback.stock").capture)
    (finding,) = alarms(judge([frame for frame in frames if host(1) in frame.headers]))
    assert (finding.name, finding.evidence["cause"]) == ("ccb-failed", "no-callback")


def test_a_black_hole_may_swallow_the_very_first_message():
    conversation = packets.Conversation().connect()
    for _ in range(6):
        conversation.segment(0, message(2, {"Padding": "1" * 1300}), seq=conversation.next[0]).wait(3)
    assert names(alarms(judge(conversation.frames))) == ["mtu-black-hole"]


def test_a_black_hole_is_inferred_from_beyond_it():
    frames = packets.read(recording("mtu-black-hole.stock").capture)
    (finding,) = alarms(judge([frame for frame in frames if frame.length <= 1314]))
    assert (finding.name, finding.certainty) == ("mtu-black-hole", "inferred")


@pytest.mark.parametrize("name", ["hibernate-overwritten.stock", "power-loss.stock"])
def test_sealed_update_connections_are_judged_without_their_start(name):
    found = recording(name)
    frames = packets.read(found.capture)
    late = [frame for frame in frames if frame.time > frames[0].time + 7]
    assert names(alarms(judge(late))) == [found.expected["due"]]
