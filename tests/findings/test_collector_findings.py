"""Restarts, rejected ads, failed look-ups and unmatched jobs: the kinds of each, and their healthy look-alikes."""

import json

import pytest

from cedarscope import api
from cedarscope.findings.occurrence import ADMIN, ERROR, NOTE, USER, WARNING
from support import packets
from support.built_transfers import until
from support.cedar import message, values
from support.judging import alarms, judge, names
from support.packets import START, Conversation, datagram
from support.recordings import recording

C, S = 0, 1
CM, AP, EP, EP2, DESK = "192.0.2.1", "192.0.2.2", "192.0.2.11", "192.0.2.12", "192.0.2.50"
SIZE = {"Memory": 2048, "Cpus": 2, "Disk": 10**6, "Arch": "X86_64", "OpSys": "LINUX", "MachineResources": "Cpus Disk"}


def text(**attributes):
    return {name: json.dumps(value) for name, value in attributes.items()}


def talk(client, server, at, *turns):
    conversation = Conversation((client, 30000 + int(at * 10)), (server, 9618), START + at).connect()
    for side, data in turns:
        conversation.send(side, data)
    return conversation


def slot(name="slot1@ep1", host=EP, sock="startd_1_a", **more):
    machine = name.rpartition("@")[2]
    own = {"MyAddress": f"<{host}:9618?sock={sock}>", "Machine": machine, "DaemonStartTime": 1}
    return text(**{"Name": name, "UpdateSequenceNumber": 1} | own | more)


def listing(at, *ads, command=5, **query):
    reply = message(*[part for ad in ads for part in (1, ad)], 0)
    return talk(DESK, CM, at, (C, message(command, text(TargetType="Machine") | query)), (S, reply)).close()


def recorded(name, keys=True):
    found = recording(name)
    return judge(packets.read(found.capture), found.keys if keys else None)


def held(frames, tmp_path):
    packets.write(tmp_path / "built.pcap", frames)
    return {ad.get("Name"): ad for ad in api.ads(tmp_path / "built.pcap")}


# What replies list.


def test_ads_lists_a_machine_that_only_replies_show():
    found = recording("dead-before-capture.stock")
    slots = {ad.get("Name") for ad in api.ads(found.capture, found.keys) if ad.get("MyType") == "Machine"}
    assert slots == {ad["Name"] for ad in found.truth["ads_at_end"] if ad["MyType"] == "Machine"}
    assert "slot1@ep2.pool.example" in slots


@pytest.mark.parametrize(
    ("query", "stays"),
    [
        ({}, False),
        ({"Requirements": "true", "Projection": '"Name"'}, False),
        ({"Requirements": "Cpus > 8"}, True),
        ({"LimitResults": "1"}, True),
        ({"TargetType": '"Submitter,Machine"', "MachineRequirements": "Cpus > 8"}, True),
        ({"TargetType": '"Any"', "Requirements": '(MyType == "Submitter") || (MyType == "Machine")'}, False),
        ({"TargetType": '"Any"', "Requirements": '(MyType == "Machine") && (Cpus > 8)'}, True),
    ],
)
def test_absence_from_a_reply_counts_only_if_the_query_could_have_matched(tmp_path, query, stays):
    other = slot("slot1@ep2", EP2, MyType="Machine")
    frames = until(15, listing(0, slot(), other), listing(10, other, **query))
    assert ("slot1@ep1" in held(frames, tmp_path)) == stays


def test_an_absent_ad_stays_though_ordinary_queries_leave_it_out(tmp_path):
    asked = listing(0, slot(Absent=True), Requirements="Absent")
    assert held(until(15, asked, listing(10)), tmp_path)["slot1@ep1"].get("Absent") is True


def test_a_projection_adds_to_what_is_known_of_an_ad(tmp_path):
    narrow = listing(10, text(Name="slot1@ep1", State="Claimed"), Projection='"Name State"')
    ad = held(until(15, listing(0, slot(State="Unclaimed", Cpus=2)), narrow), tmp_path)["slot1@ep1"]
    assert (ad.get("State"), ad.get("Cpus"), ad.get("MyType")) == ("Claimed", 2, "Machine")


@pytest.mark.parametrize(
    ("silent", "more", "is_found"),
    [(1000, {}, True), (800, {}, False), (1000, {"Offline": True}, False), (1000, {"DaemonStartTime": 0}, False)],
)
def test_an_ad_that_stands_still_in_the_replies(silent, more, is_found):
    live = slot("slot1@ep2", EP2, LastHeardFrom=int(START))
    frames = until(5, listing(0, live, slot(LastHeardFrom=int(START) - silent, **more)))
    assert names(judge(frames)) == ["updates-stopped"] * is_found


def test_a_machine_that_dies_after_one_captured_update():
    sent = talk(EP, CM, 0, (C, message(0, slot())))
    reply = listing(950, slot(LastHeardFrom=int(START)), slot("slot1@ep2", EP2, LastHeardFrom=int(START) + 900))
    (finding,) = judge(until(955, sent, reply))
    assert (finding.name, finding.machines[0]) == ("updates-stopped", "ep1")


# Rejected ads.


def test_a_collector_that_hangs_up_and_lists_the_ad_does_not_reject_it():
    sent = [talk(EP, CM, 5 * n, (C, message(0, slot(UpdateSequenceNumber=n + 1)))).close(S) for n in range(3)]
    assert names(judge(until(20, *sent, listing(15, slot(LastHeardFrom=int(START) + 10))))) == []
    (finding,) = judge(until(20, *sent, listing(15)))
    assert (finding.name, finding.severity) == ("ad-rejected", ERROR)


def test_a_datagram_is_rejected_only_once_two_are_missing_from_replies():
    sent = [datagram(values(0, slot(UpdateSequenceNumber=n + 1)), START + 10 * n, (EP, 40000)) for n in range(2)]
    assert judge(until(20, sent, listing(5), listing(15, slot()))) == []
    assert names(judge(until(20, sent, listing(5), listing(15)))) == ["ad-rejected"]


def test_an_ad_with_no_name():
    (finding,) = judge(talk(EP, CM, 0, (C, message(0, text(Memory=5)))).frames)
    assert (finding.name, "no Name" in finding.summary) == ("ad-rejected", True)


# Restarts.


@pytest.mark.parametrize("keys", [True, False])
def test_a_crash_loop_is_an_error_and_orderly_restarts_are_a_note(keys):
    assert [(each.name, each.severity) for each in recorded("startd-crash-loop.stock", keys)] == [
        ("daemon-restarted", ERROR)
    ]
    assert {(each.name, each.severity) for each in recorded("healthy-restarts.stock", keys)} == {
        ("daemon-restarted", NOTE)
    }


@pytest.mark.parametrize("keys", [True, False])
def test_a_collectors_restart_names_the_unlisted_machines_and_explains_the_stale_sessions(keys):
    (finding,) = recorded("collector-refills.stock", keys)
    assert finding.severity == WARNING
    assert "2 machines (ep1.pool.example and ep2.pool.example)" in finding.summary
    assert "stale-session" in {effect.name for effect in finding.occurrences[0].all_consequences()}


def test_pilots_that_come_and_go_on_one_host_are_no_restart():
    pilots = [slot(f"slot1@pilot{n}@ep1", sock=f"startd_{n}_a", DaemonStartTime=n + 1) for n in range(3)]
    assert judge(until(20, *(talk(EP, CM, 5 * n, (C, message(0, ad))).close(C) for n, ad in enumerate(pilots)))) == []


def test_a_reboot_is_seen_against_a_reply_that_lists_the_earlier_run():
    rebooted = talk(EP, CM, 60, (C, message(0, slot(sock="startd_2_b", DaemonStartTime=2))))
    (finding,) = judge(until(65, listing(0, slot(LastHeardFrom=int(START))), rebooted))
    assert (finding.name, finding.severity) == ("daemon-restarted", WARNING)


def test_a_restart_explains_only_the_refusals_of_its_own_daemon_while_it_was_down():
    first = talk(EP, CM, 0, (C, message(0, slot()))).wait(2).close(C)
    second = talk(EP, CM, 10, (C, message(0, slot(DaemonStartTime=2))))

    def refused(at):
        dial = talk(AP, EP, at, (C, message(75, "schedd_1_2", "TOOL", -1, 0)))
        return dial.close(S)

    assert names(alarms(judge(until(60, first, second, refused(5))))) == [
        "daemon-restarted",
        "shared-port-target-missing",
    ]


# Look-ups.


def look_up(at, name, *ads):
    return listing(at, *ads, command=6, **text(TargetType="Scheduler", LocationQuery=name))


def test_a_misspelt_name_is_told_the_listed_one():
    listed = listing(0, text(Name="ap.pool.example"), command=6, TargetType='"Scheduler"')
    (finding,) = judge(until(9, listed, *(look_up(at, "ap.pool.exampel") for at in (1, 2, 3))))
    assert "It does list ap.pool.example." in finding.summary


def test_a_daemon_that_reports_to_another_collector():
    elsewhere = talk(AP, EP2, 0, (C, message(1, text(Name="ap", Machine="ap", MyAddress=f"<{AP}:9618>"))))
    (finding,) = judge(until(9, elsewhere, *(look_up(at, "ap") for at in (1, 2, 3))))
    assert f"reports to another collector, on {EP2}" in finding.summary


def test_only_some_of_a_storm_of_empty_replies_are_read():
    (finding,) = judge(until(9, *(look_up(1 + n / 8, "ap") for n in range(20))))
    assert finding.evidence["look_ups"] == 10


def test_a_daemon_that_is_soon_found_was_only_starting():
    frames = until(9, *(look_up(at, "ap") for at in (1, 2, 3)), look_up(4, "ap", text(Name="ap")))
    assert [(finding.name, finding.severity) for finding in judge(frames)] == [("daemon-not-found", NOTE)]


# Unmatched jobs.


def negotiating(job, reason="no match found", tag="", then=()):
    conversation = talk(CM, AP, 1)
    for _ in range(3):
        conversation.send(C, message(416, text(Owner="alice@pool", SubmitterTag=tag)))
        conversation.send(S, message(419, text(ClusterId=1, ProcId=0, Owner="alice") | job))
        conversation.send(C, message(476, f"{reason} |1|1.0|")).wait(4)
    for data in then:
        conversation.send(C, data)
    return conversation


@pytest.mark.parametrize(
    ("job", "unmet"),
    [
        ({"RequestMemory": "4096"}, "memory"),
        ({"RequestCpus": "3"}, "cpus"),
        ({"RequestDisk": "2000000"}, "disk"),
        ({"RequestGPUs": "1"}, "GPUs"),
        ({"Requirements": '((TARGET.Arch == "ppc64le") && HasFoo) && (A || B)'}, "Arch"),
        ({"Requirements": 'OpSys == "WINDOWS"'}, "OpSys"),
        ({"Requirements": '(OpSys == "WINDOWS") && A || B'}, None),
        ({"Requirements": '!(OpSys == "WINDOWS")'}, None),
        ({"Requirements": 'A ? B : C && OpSys == "WINDOWS"'}, None),
        ({"Requirements": 'OpSys == "linux"', "RequestMemory": "2048"}, None),
        ({"RequestMemory": "MemoryUsage * 9999"}, None),
    ],
)
def test_the_request_that_no_slot_meets(job, unmet):
    findings = judge(until(15, listing(0, slot(State="Claimed", **SIZE)), negotiating(job)))
    assert [(each.evidence["unmet"], each.fix_by) for each in findings] == [(unmet, USER)] * bool(unmet)


@pytest.mark.parametrize(("start", "fix_by"), [("true", USER), ('Owner == "bob"', ADMIN)])
def test_a_job_that_idle_slots_do_not_take(start, fix_by):
    idle = slot(State="Unclaimed", **SIZE) | {"Start": start}
    (finding,) = judge(until(15, listing(0, idle), negotiating({"Requirements": "HasFoo"})))
    assert (finding.name, finding.severity, finding.fix_by) == ("job-unmatched", WARNING, fix_by)


@pytest.mark.parametrize(
    "how",
    [
        {"reason": "insufficient priority"},
        {"reason": "submitter limit exceeded"},
        {"tag": "cm.elsewhere"},
        {"then": [message(472, "<192.0.2.11:9618>#1#1#ab", text(_condor_RESOURCE_CLUSTER=1, _condor_RESOURCE_PROC=0))]},
    ],
)
def test_a_job_that_waits_its_turn_flocks_or_is_matched_in_the_end(how):
    frames = until(15, listing(0, slot(State="Claimed", **SIZE)), negotiating({"RequestMemory": "4096"}, **how))
    assert "job-unmatched" not in names(judge(frames))


def test_some_of_the_slots_prove_nothing():
    some = listing(0, slot(State="Claimed", **SIZE), Requirements="Cpus < 8")
    (finding,) = judge(until(15, some, negotiating({"RequestMemory": "4096"})))
    assert finding.severity == NOTE


def test_a_real_full_pool_is_no_finding():
    assert recorded("healthy-full-pool.stock") == []
