"""A capture that was not always watching, or whose clocks were wrong, blames nobody for it."""

import random
import zlib

import pytest

from cedarscope import api
from support import packets
from support.host_splits import by_host, write_hosts
from support.judging import alarms, judge, names, with_holes
from support.recordings import recording, recordings

# The built captures have no TCP timestamps, which alone tell a step of the clock from a stall.
REAL = recordings(r"^\d")


def copies(found):
    """Each spoiled copy's name and alarms. Every other one is read with keys."""
    seed = zlib.crc32(found.name.encode())
    for number, (how, copy) in enumerate(with_holes(packets.read(found.capture), seed).items()):
        yield how, alarms(judge(copy, found.keys if (seed + number) % 2 else None))


@pytest.mark.parametrize("found", [found for found in REAL if found.healthy], ids=str)
def test_holes_and_wrong_stamps_raise_no_alarm_on_a_healthy_pool(found):
    for how, raised in copies(found):
        assert raised == [], how


@pytest.mark.parametrize("found", [found for found in REAL if not found.healthy], ids=str)
def test_holes_and_wrong_stamps_never_put_a_fault_on_another_host(found):
    whole = judge(packets.read(found.capture), found.keys) + judge(packets.read(found.capture))
    involved = {host for finding in whole for host in finding.hosts}
    for how, raised in copies(found):
        assert {host for finding in raised for host in finding.hosts} <= involved, how
        assert not [finding for finding in raised if found.expected.get("innocent_machine") in finding.machines], how


def with_own_clocks(found, folder):
    chance = random.Random(zlib.crc32(found.name.encode()))
    hosts = by_host(found)
    wrong = chance.choice(sorted(hosts, key=lambda host: -len(hosts[host]))[:3])
    hosts[wrong] = packets.shift(hosts[wrong], chance.choice([-45, -30, -2, 2, 30, 45]))
    return api.analyze(write_hosts(folder, hosts), found.keys)


@pytest.mark.parametrize("found", [found for found in REAL if found.healthy], ids=str)
def test_hosts_that_capture_by_different_clocks_raise_no_alarm(found, tmp_path):
    assert alarms(with_own_clocks(found, tmp_path).findings) == []


@pytest.mark.parametrize("name", ["partial-get.stock", "power-loss.stock", "daemon-unresponsive.stock"])
def test_a_fault_is_the_same_whatever_the_hosts_clocks_say(name, tmp_path):
    found = recording(name)
    findings = with_own_clocks(found, tmp_path).findings
    assert names(alarms(findings)) == [found.expected["due"]]
    (note,) = [finding for finding in findings if finding.evidence.get("reason") == "clock-offset"]
    assert str(tmp_path.name) in note.summary


def test_a_missing_file_of_a_rotated_set_is_a_note():
    found = recording("healthy-nat.stock")
    frames = packets.read(found.capture)
    start = frames[0].time
    (note,) = [
        finding
        for finding in judge([frame for frame in frames if not 3 < frame.time - start < 18], found.keys)
        if finding.evidence.get("reason") == "hole"
    ]
    assert 15 <= note.last - note.first < 25


@pytest.mark.parametrize(("missed", "raised"), [(22, []), (76, ["shared-port-target-missing"])])
def test_a_schedd_that_said_goodbye_is_not_missed_though_the_order_was_not_seen(missed, raised):
    found = recording("25.14/healthy-fast-shutdown.stock")
    assert names(alarms(judge(packets.read(found.capture)[missed:], found.keys))) == raised


@pytest.mark.parametrize("at", [52, 82, 98, 106])  # no TCP timestamp shows the last of these steps
def test_a_step_of_the_clock_does_not_age_an_order_to_stop(at):
    frames = packets.read(recording("25.14/healthy-fast-shutdown.stock").capture)
    assert alarms(judge(frames[:at] + packets.shift(frames[at:], 4000))) == []


def test_an_order_to_stop_counts_though_the_capture_lacks_its_answer():
    frames = packets.read(recording("25.14/healthy-fast-shutdown.stock").capture)
    assert alarms(judge(frames[:8] + frames[28:])) == []


def test_a_reset_is_not_put_on_a_daemon_when_the_request_to_the_shared_port_was_missed():
    frames = packets.read(recording("25.14/healthy-fast-shutdown.stock").capture)
    assert alarms(judge(frames[:109] + frames[114:])) == []


@pytest.mark.parametrize("at", range(1, 12))
def test_one_early_stamp_before_a_pause_does_not_lengthen_a_wait(at):
    frames = packets.read(recording("late-answer.stock").capture)
    assert alarms(judge([*frames[:at], *packets.shift([frames[at]], -4000), *frames[at + 1 :]])) == []
