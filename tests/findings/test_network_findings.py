"""Dials, waits and addresses: what each finding says, and how later evidence changes it."""

import json

import dpkt
import pytest
from test_finding_rules import AP, CM, DESK, EP, C, S, dial, greeting, only, refused, slot, syns, talk, text, until

from cedarscope.findings.occurrence import ERROR, NOTE, WARNING
from cedarscope.streams.header import ACK, SYN
from support import packets
from support.cedar import message
from support.command import run
from support.judging import alarms, judge, names
from support.packets import START, Conversation, datagram, icmp_error
from support.recordings import recording

NAME_SERVER = "192.0.2.53"


def recorded(name):
    found = recording(name)
    return judge(packets.read(found.capture), found.keys)


def query(at, client=EP, server=CM, port=41000):
    return talk(client, server, (C, message(5, {})), (S, message(0)), at=at, port=port).close()


def test_a_syn_that_is_answered_late_is_a_note():
    (note,) = recorded("late-answer.stock")
    assert (note.name, note.severity, note.evidence["cause"]) == ("connect-failed", NOTE, "slow")
    assert "did connect" in note.summary and note.over


def test_a_very_late_answer_is_a_warning():
    late = syns(4).segment(S, flags=SYN | ACK, ack=1001)
    late.next[C] = 1001
    finding = only(until(20, late.ack(C)))
    assert (finding.severity, finding.evidence["cause"]) == (WARNING, "slow")


def test_answers_that_never_arrive_point_at_the_way_back():
    deaf = dial(EP, CM)
    for attempt in range(4):
        deaf.segment(C, flags=SYN, seq=1000).segment(S, flags=SYN | ACK, seq=5000, ack=1001).wait(2**attempt)
    assert only(until(20, deaf)).evidence["cause"] == "replies-lost"


def test_an_icmp_error_that_comes_after_the_silence_takes_its_place():
    frames = syns(4).frames
    finding = only(until(20, frames, [icmp_error(frames[-1], EP, 3, 1)]))
    assert (finding.evidence["cause"], finding.count) == ("no-route", 1)
    assert "did not answer on the local network" in finding.summary


def test_a_host_that_is_heard_meanwhile_is_not_called_down():
    assert "the host is down" in only(until(20, syns(4))).summary
    finding = only(until(20, syns(4), query(5, client=AP)))
    assert "so it is up" in finding.summary and not finding.over


def test_a_failure_ends_when_the_same_client_connects():
    assert only(until(30, syns(3), query(20))).over


@pytest.mark.parametrize(("last_refusal", "severity"), [(5, NOTE), (50, ERROR)])
def test_only_brief_refusals_pass_for_a_restart(last_refusal, severity):
    again = packets.shift(refused(AP).frames, last_refusal)
    (finding,) = judge(until(70, refused(), again, query(60)))
    assert (finding.name, finding.severity, bool(finding.over)) == ("connect-failed", severity, True)


def test_a_collector_that_answers_elsewhere_is_not_called_down():
    def update(client, server, at):
        turns = [greeting(ConnectSinful=f"<{server}:9618?alias=cm.example>"), (S, message(text(Authentication="NO")))]
        return talk(client, server, *turns, (S, message(text(ReturnCode="AUTHORIZED"))), at=at, port=41000)

    finding = only(until(20, update(EP, CM, -4), syns(4), update(AP, "192.0.2.5", 12)))
    assert finding.evidence["answers_at"] == "192.0.2.5" and "down" not in finding.summary
    assert "cm.pool.example answers at 192.0.2.5" in alarms(recorded("moved-collector.stock"))[0].advice


@pytest.mark.parametrize(
    ("first_port", "port", "due"), [(40001, 9619, True), (40000, 9619, False), (40001, 443, False)]
)
def test_failed_dials_of_another_port_need_several_signs_of_being_htcondors(first_port, port, due):
    dials = [Conversation((EP, first_port + 2 * n), (CM, port), START + n) for n in range(1, 5)]
    findings = judge(until(10, query(0, client=AP), *(each.segment(C, flags=SYN).reset(S) for each in dials)))
    assert names(findings) == ["connect-failed"] * due


@pytest.mark.parametrize(
    ("address", "sender", "cause"),
    [
        ("<127.0.1.1:9618>", EP, "loopback"),
        ("<169.254.3.4:9618>", EP, "link-local"),
        ("<[fe80::1]:9618>", EP, "link-local"),
        ("<0.0.0.0:9618>", EP, "no-address"),
        ("<:0>", EP, "no-address"),
        ("<127.0.0.1:9618>", CM, None),
        ("<127.0.0.1:9618?CCBID=cm%231>", EP, None),
        ("<[::1]:9618?addrs=[--1]-9618+192.0.2.11-9618>", EP, None),
        ("<169.254.3.4:9618>", "169.254.3.4", None),
    ],
)
def test_an_address_that_cannot_work_needs_no_dial(address, sender, cause):
    ad = slot(1, MyAddress=address, MyCurrentTime=int(START))
    findings = judge(talk(sender, CM, (C, message(0, ad))).frames)
    assert [finding.evidence["cause"] for finding in findings] == ([cause] if cause else [])


@pytest.mark.parametrize(("sock", "words"), [("schedd_1_2", "could not be handed over"), ("schedd_7_8", "stale")])
def test_a_daemon_that_still_sends_updates_is_not_called_dead(sock, words):
    ad = message(1, text(Name="ap", MyAddress=f"<{AP}:9618?sock={sock}>"))
    updates = talk(AP, CM, (C, ad), port=40001).wait(10).send(C, ad)
    missed = talk(DESK, AP, (C, message(75, "schedd_1_2", "TOOL", -1, 0)), at=2).close(S)
    finding = only(until(20, updates, missed))
    assert "That daemon is running" in finding.summary and words in finding.summary


def test_a_daemon_that_once_dials_the_id_of_an_earlier_run_is_a_note():
    ad = message(1, text(Name="ap", MyAddress=f"<{AP}:9618?sock=schedd_7_8>"))
    updates = talk(AP, CM, (C, ad), port=40001).wait(10).send(C, ad)
    missed = talk(CM, AP, (C, message(75, "schedd_1_2", "NEGOTIATOR", -1, 0)), at=2).close(S)
    assert [finding.severity for finding in judge(until(20, updates, missed))] == [NOTE]


def lookup(name, at, answered_after=None, kind=dpkt.dns.DNS_PTR, rcode=0):
    asked = dpkt.dns.DNS(id=7, qd=[dpkt.dns.DNS.Q(name=name, type=kind)])
    frames = [datagram(bytes(asked), START + at, (CM, 50000), (NAME_SERVER, 53))]
    if answered_after is not None:
        asked.qr, asked.rcode = dpkt.dns.DNS_R, rcode
        frames.append(datagram(bytes(asked), START + at + answered_after, (NAME_SERVER, 53), (CM, 50000)))
    return frames


DESK_NAME = "50.2.0.192.in-addr.arpa"


@pytest.mark.parametrize(
    ("lookups", "named"),
    [
        (lookup(DESK_NAME, 0.01), True),
        (lookup(DESK_NAME, 0.01, answered_after=11.9, rcode=2), True),
        (lookup(DESK_NAME, 0.01, answered_after=0.01), False),
        (lookup(DESK_NAME, 8), False),
        (lookup("updates.vendor.example", 0.01, kind=dpkt.dns.DNS_A), False),
        ([datagram(bytes(5) + b"\1" + bytes(6) + b"\xc0\x0c", START, (CM, 50000), (NAME_SERVER, 53))], False),
    ],
)
def test_only_a_lookup_that_can_be_the_daemons_explains_its_silence(lookups, named):
    finding = only(until(15, talk(DESK, CM, greeting(5)).wait(12).close(C), lookups))
    assert (finding.name, NAME_SERVER in finding.summary) == ("daemon-unresponsive", named)


def test_one_resolver_timeout_is_a_warning():
    waiting = talk(DESK, CM, greeting(5)).wait(5.5).send(S, message(text(Authentication="NO")))
    assert judge(until(7, waiting)) == []
    assert only(until(7, waiting, lookup(DESK_NAME, 0.01))).severity == WARNING


def test_a_denial_mentions_the_reverse_lookup_that_failed():
    turns = [greeting(421), (S, message(text(Authentication="NO")) + message(text(ReturnCode="DENIED")))]
    frames = until(3, talk(DESK, CM, *turns, at=1).close(S), lookup(DESK_NAME, 0.5, 0.01, rcode=3))
    assert only(frames).evidence["name_server"] == NAME_SERVER


def test_a_daemon_that_serves_others_is_not_called_blocked():
    def stuck():
        return talk(DESK, CM, (C, message(5, {}))).wait(20).close(C)

    assert only(until(25, stuck())).name == "daemon-unresponsive"
    finding = only(until(25, stuck(), query(5)))
    assert (finding.name, finding.evidence["served_others"]) == ("request-timed-out", True)


def test_a_query_that_its_user_interrupts_after_a_long_wait_is_a_note():
    (note,) = judge(until(40, talk(DESK, AP, (C, message(516, {}))).wait(33.6).close(C)))
    assert (note.name, note.severity) == ("request-timed-out", NOTE)


def test_a_claim_may_wait_for_as_long_as_it_likes():
    assert alarms(judge(until(70, talk(AP, EP, (C, message(442, "id", {}))).wait(60).close(C)))) == []


def test_the_latency_table_counts_unanswered_requests():
    capture = recording("abandoned-query.stock").capture
    commands = json.loads(run("analyze", capture, "--json").out)["overview"]["commands"]
    (row,) = [command for command in commands if command["unanswered"]]
    assert row["name"].startswith("QUERY_JOB_ADS") and round(row["max_unanswered_seconds"]) == 20
    assert ">20 s" in run("analyze", capture).out


@pytest.mark.parametrize("name", ["dropped-connection.stock", "mtu-black-hole.stock"])
def test_a_broken_path_is_given_with_its_ports(name):
    finding = alarms(recorded(name))[0]
    assert all(f"port {port}" in finding.summary for port in finding.evidence["ports"])
    assert 9618 in finding.evidence["ports"]
