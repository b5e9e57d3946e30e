"""For each finding, built traffic that raises it and a near miss that does not."""

import base64
import json
import struct

import pytest

from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.occurrence import ERROR, NOTE, WARNING
from cedarscope.findings.settings import Settings
from cedarscope.streams.header import SYN
from support.built_transfers import queued, submission, until
from support.cedar import message, values
from support.judging import alarms, announcements, judge, names
from support.packets import START, Conversation, datagram, icmp_error, merge

C, S = 0, 1
CM, AP, EP, EP2, DESK = "192.0.2.1", "192.0.2.2", "192.0.2.11", "192.0.2.12", "192.0.2.50"
KEY = "5d41a0c9e27b38f6140c9be7a2d35f8860e1b74c"
CLAIM = f"<{EP}:9618>#1699990000#3#{KEY}"
JOB = {"ClusterId": 1, "ProcId": 0, "Out": '"job.out"', "TransferKey": '"1#key"'}
GO, ACK = message({"Result": 2}), message({"Result": 0})


def dial(client, server, at=0.0, port=40000):
    return Conversation((client, port), (server, 9618), START + at)


def talk(client, server, *turns, at=0.0, port=40000):
    conversation = dial(client, server, at, port).connect()
    for side, data in turns:
        conversation.send(side, data)
    return conversation


def text(**attributes):
    return {name: json.dumps(value) for name, value in attributes.items()}


def slot(sequence, name="slot1@ep1", host=EP, **more):
    return text(Name=name, MyAddress=f"<{host}:9618>", DaemonStartTime=1, UpdateSequenceNumber=sequence) | text(**more)


def update(ad, at, src=EP, command=0):
    return datagram(values(command, ad), START + at, (src, 40000), ident=int(at * 10) + 2)


def updates(*sequences):
    return [update(slot(sequence), 5 * at) for at, sequence in enumerate(sequences)]


def greeting(command=0, **more):
    return C, message(60010, text(Command=command, NewSession="YES", Subsystem="STARTD", **more))


# Transfers and jobs.


def sending(size, sent, output=False, at=1.0):
    """A transfer of one file, as far as `sent` bytes of it."""
    sender, receiver = (C, S) if output else (S, C)
    turns = [(C, message(61001 if output else 61000, "1#key")), (sender, message(int(output), {"SandboxSize": size}))]
    turns += [(sender, message(1) + message("data") + message(300)), (receiver, GO + message(300))]
    turns += [(sender, GO + message(0o644) + message(size) + b"x" * sent)]
    return talk(EP, AP, *turns, at=at, port=41000 + output)


def finished(output=False, ack=ACK, at=1.0):
    sender = C if output else S
    return sending(10, 10, output, at).send(sender, message(0) + ACK).send(1 - sender, ack).close()


def activated():
    turns = [(C, message(444, CLAIM, 1, JOB)), (S, message(1)), (S, message(-78)), (C, message(0))]
    return talk(AP, EP, *turns)


def job(*transfers, reason=100, acknowledged=True):
    control = activated().wait(5).send(S, message(-65, 0, reason, {}))
    return until(10, (control.send(C, message(0)) if acknowledged else control).close(), *transfers)


def held(code):
    error = text(EventTypeNumber=21, ErrorMsg="no such file", HoldReasonCode=code, HoldReasonSubCode=2)
    return until(10, activated().wait(2).send(S, message(284, error)).close(S))


def shadow_writes(attribute):
    hello = message(60010, text(Command=1112, Subsystem="SHADOW", Enact="YES", Encryption="NO", Integrity="NO"))
    calls = [(C, hello), (C, message(10006, 1, 0, '"too long"', attribute)), (S, message(0))]
    return until(5, talk(AP, AP, *calls, (C, message(10007)), (S, message(0))).close())


def running(shadows):
    ad = text(Name="ap", MaxJobsRunning=5, ShadowsRunning=shadows, TotalIdleJobs=3)
    return [update(ad, at, AP, 1) for at in (0, 20)]


def evictions(code):
    """Job 1.0 starts three times, and the startd ends each run for the reason that the code gives."""
    runs = []
    for n in range(3):
        turns = [(C, message(444, CLAIM.replace("#3#", f"#{n}#"), 1, JOB)), (S, message(1))]
        control = talk(AP, EP, *turns, at=10 * n, port=40000 + n).wait(5)
        runs.append(control.send(S, message(-65, 15, 107, {"VacateReasonCode": code})).send(C, message(0)).close())
    return until(30, *runs)


def claims(*codes):
    request = message(442, CLAIM, JOB)
    return [
        talk(AP, EP, (C, request), (S, message(code)), at=4 * n, port=40000 + n).close() for n, code in enumerate(codes)
    ]


# The collector.


def hibernating(*later):
    asleep = talk(EP, CM, (C, message(60, text(Name="slot1@ep1", HibernationState="S5"))), (S, message(1))).close()
    return until(20, asleep, [update(slot(1), 11 + at, command=command) for at, command in enumerate(later)])


def falling_silent(goodbye):
    steady = [update(slot(n + 1), 5 * n) for n in range(12)]
    dying = [update(slot(n + 1, "slot1@ep2", EP2), 5 * n, EP2) for n in range(5)]
    return until(60, steady, dying, [update(text(Name="slot1@ep2"), 21, EP2, 13)] * goodbye)


def advertising(*hosts):
    return [update(slot(n + 1, host=host), 5 * n, host) for n, host in enumerate(hosts)]


def hung_up_on(closer):
    sent = [talk(EP, CM, (C, message(0, slot(n + 1))), at=5 * n, port=40000 + n) for n in range(3)]
    return until(15, *(conversation.close(closer) for conversation in sent))


def restarting(goodbye):
    first = talk(EP, CM, (C, message(0, slot(1))), *[(C, message(13, text(Name="slot1@ep1")))] * goodbye)
    second = talk(EP, CM, (C, message(0, slot(1, DaemonStartTime=2))), at=10, port=40001)
    return until(15, first.wait(2).close(C), second)


def looking_up(*reply):
    query = message(6, text(TargetType="Scheduler", LocationQuery="ap"))
    return until(
        5, *(talk(DESK, CM, (C, query), (S, message(*reply, 0)), at=n, port=40000 + n).close() for n in range(3))
    )


def asking_for(memory):
    size = {"Memory": 2048, "Cpus": 1, "Arch": "X86_64", "State": "Claimed"}
    query, listed = message(5, text(TargetType="Machine")), message(1, slot(1, **size), 0)
    negotiation = talk(CM, AP, at=1)
    for _ in range(3):
        negotiation.send(C, message(416, text(Owner="alice@pool")))
        negotiation.send(S, message(419, JOB | text(Owner="alice", RequestMemory=memory)))
        negotiation.send(C, message(476, "no match found |1|1.0|")).wait(4)
    return until(15, talk(CM, CM, (C, query), (S, listed)).close(), negotiation)


def polling(wait):
    def query(client, at, port, seconds):
        return talk(client, CM, (C, message(5, {})), at=at, port=port).wait(seconds).send(S, message(0)).close()

    storm = [query(DESK, n / 10, 40000 + n, 0) for n in range(60)]
    return until(10, *storm, *(query(AP, 3 + n, 50000 + n, wait) for n in range(3)))


def clocks(*offsets):
    hosts = zip((EP, EP2), offsets, strict=False)
    return [update(slot(1, host, host, MyCurrentTime=int(START + offset)), 0, host) for host, offset in hosts]


# Security.


def token(**claims):
    parts = [{"kid": claims.pop("kid", "POOL")}, {"iss": "cm", "sub": "condor@cm"} | claims]
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


def authenticating(offered, accepted=False):
    policy = text(Authentication="YES", AuthMethods="TOKEN", TrustDomain="cm", IssuerKeys="POOL")
    status = 0 if accepted else -1
    turns = [greeting(), (S, message(policy)), (C, message(2048)), (S, message(2048))]
    turns += [(C, message(0, 1, "a", offered, 0)), (S, message(status, 0, "", 0, "", 0, 0, 0))]
    turns += [(C, message(status, 0, "", 0, 0)), (S, message(0)) if accepted else (C, message(0))]
    turns += [(S, message(text(ReturnCode="AUTHORIZED"))), (C, message(slot(1)))] if accepted else [(S, message(0))]
    return talk(EP, CM, *turns).close().frames


def verdict(code):
    turns = [greeting(421), (S, message(text(Authentication="NO")) + message(text(ReturnCode=code)))]
    return talk(EP, CM, *turns).close(S).frames


def resuming(*codes):
    offer = message(60010, text(Command=421, UseSession="YES", Sid="cm:1:2:3", ResumeResponse=True))
    turns = [[(C, offer), (S, message(text(ReturnCode=code)))] for code in codes]
    return merge(*(talk(EP, CM, *each, at=10 * n, port=40000 + n).close(S).frames for n, each in enumerate(turns)))


# The network.


def syns(count, server=CM, client=EP):
    conversation = dial(client, server, 1)
    for attempt in range(count):
        conversation.segment(C, flags=SYN, seq=1000).wait(2**attempt)
    return conversation


def refused(client=EP, port=9618):
    return Conversation((client, 40000), (CM, port)).segment(C, flags=SYN).reset(S)


def announcing(address):
    return until(20, [update(slot(1) | text(MyAddress=address), 0)], syns(4, "198.51.100.11", AP))


def retransmitting(first_size, idle, retries):
    conversation = talk(EP, CM, (C, message(0, slot(1, Padding="x" * first_size)))).wait(idle)
    sequence, data = conversation.next[C], message(0, slot(2, Padding="x" * 1200))
    conversation.segment(C, data)
    for attempt in range(retries):
        conversation.wait(0.2 * 2**attempt).segment(C, data, seq=sequence)
    return until(idle + 20, conversation if retries > 2 else conversation.ack(S))


def giving_up(after):
    return until(15, talk(DESK, AP, greeting(5)).wait(after).close(C))


def abandoning(after):
    return until(25, talk(DESK, AP, (C, message(516, {}))).wait(after).close(C))


def shared_port():
    return talk(DESK, AP, (C, message(75, "schedd_1_2", "TOOL", -1, 0)))


def brokered(result):
    return talk(AP, CM, (C, message(68, text(CCBID="1"))), (S, message(text(Result=result)))).close().frames


def fragments(number, at, missing=()):
    payload = values(0, slot(number, Padding="x" * 2500))
    pieces = [payload[start : start + 975] for start in range(0, len(payload), 975)]
    header = struct.Struct(">8s?HH10sH")
    return [
        datagram(header.pack(b"MaGic6.0", index == 2, index, len(piece), b"p" * 10, number) + piece, START + at)
        for index, piece in enumerate(pieces)
        if index not in missing
    ]


UNENCRYPTED = greeting(Encryption="NEVER")
FULL_DISK = message(text(Result=-1, HoldReasonCode=12, HoldReasonSubCode=28, HoldReason="disk full"))

# By finding: what raises it, and what does not.
CASES = {
    "partial-get": (sending(5000, 3000).close(S).frames, until(10, sending(5000, 3000))),
    "early-close": (sending(5000, 3000, output=True).reset(S).frames, finished(output=True).reset(S).frames),
    "transfer-failed": (finished(True, FULL_DISK).frames, finished(True).frames),
    "missing-output": (job(finished()), job(finished(), reason=107)),
    "transfer-stalled": (until(40, sending(5000, 3000)), until(29, sending(5000, 3000))),
    "transfer-slow": (until(65, queued(60)), until(15, queued(9))),
    "request-refused": (submission(-2, 22).frames, submission(7).frames),
    "claim-failed": (until(15, *claims(0, 0, 0)), until(20, *claims(0, 0, 1, 0))),
    "job-disconnected": (until(10, activated().wait(5).close(S)), job(reason=107)),
    "job-restarting": (evictions(1011), evictions(1010)),
    "job-held": (held(6), held(1)),
    "job-removed": (shadow_writes("RemoveReason"), shadow_writes("ExitReason")),
    "schedd-at-limit": (running(5), running(4)),
    "reordered-update": (updates(1, 3, 2, 4), updates(1, 2, 2, 3)),
    "lost-update": (until(15, updates(1, 2, 7)), until(15, updates(5, 6, 7))),
    "offline-ad-lost": (hibernating(0, 13), hibernating(0)),
    "updates-stopped": (falling_silent(goodbye=False), falling_silent(goodbye=True)),
    "duplicate-name": (advertising(EP, EP2, EP, EP2), advertising(EP, EP, EP2, EP2)),
    "ad-rejected": (hung_up_on(S), hung_up_on(C)),
    "daemon-restarted": (restarting(goodbye=False), advertising(EP, EP)),
    "daemon-not-found": (looking_up(), looking_up(1, text(Name="ap"))),
    "job-unmatched": (asking_for(4096), asking_for(2048)),
    "query-storm": (polling(wait=1), polling(wait=0.05)),
    "clock-skew": (clocks(0, -100), clocks(0, -50)),
    "auth-failed": (authenticating(token()), authenticating(token(), accepted=True)),
    "permission-denied": (verdict("DENIED"), verdict("AUTHORIZED")),
    "policy-mismatch": (talk(EP, CM, UNENCRYPTED).close(S).frames, talk(EP, CM, UNENCRYPTED).close(C).frames),
    "stale-session": (resuming("SID_NOT_FOUND"), resuming("AUTHORIZED")),
    "cleartext-secret": (claims(1)[0].frames, talk(AP, AP, (C, message(443, CLAIM))).close().frames),
    "connect-failed": (until(20, syns(4)), until(20, syns(1).connect())),
    "unreachable-address": (announcing("<198.51.100.11:9618>"), announcing("<198.51.100.11:9618?CCBID=cm%231>")),
    "connection-dropped": (retransmitting(2000, 300, 6), retransmitting(2000, 300, 2)),
    "mtu-black-hole": (retransmitting(10, 0, 6), retransmitting(2000, 0, 6)),
    "daemon-unresponsive": (giving_up(after=12), giving_up(after=9)),
    "request-timed-out": (abandoning(after=20), abandoning(after=7.4)),
    "shared-port-target-missing": (shared_port().close(S).frames, shared_port().close(C).frames),
    "ccb-failed": (brokered(False), brokered(True)),
    "stray-traffic": (
        talk(DESK, CM, (C, b"GET / HTTP/1.1\r\n\r\n")).close().frames,
        Conversation((DESK, 40000), (CM, 80)).connect().send(C, b"GET / HTTP/1.1\r\n\r\n").close().frames,
    ),
    "capture-incomplete": (
        talk(EP, CM, (C, message(0, slot(1)))).skip(C, 500).ack(S).frames,
        talk(EP, CM, (C, message(0, slot(1)))).frames,
    ),
}


def only(frames, **options):
    (finding,) = alarms(judge(frames, **options))
    return finding


@pytest.mark.parametrize("name", CATALOGUE)
def test_each_finding_is_raised_alone_and_its_near_miss_is_not(name):
    fault, near_miss = CASES[name]
    findings = judge(fault)
    assert names(findings).count(name) == 1
    assert names(alarms(findings)) == ([] if CATALOGUE[name].severity == NOTE else [name])
    assert name not in names(judge(near_miss))
    assert name not in names(judge(fault, settings=Settings(muted=[name])))


def test_a_dead_collector_is_one_finding_with_every_host():
    finding = only(merge(*(refused(f"10.0.{n // 250}.{n % 250 + 1}").frames for n in range(500))))
    assert (finding.count, len(finding.hosts), len(finding.frames)) == (500, 501, 50)
    assert "499 more hosts" in finding.summary


def test_a_failed_connection_says_which_way_it_failed():
    rejected = syns(1).frames
    assert only(refused().frames).evidence["cause"] == "not-listening"
    assert only(until(20, syns(4))).evidence["cause"] == "filtered"
    assert only([*rejected, icmp_error(rejected[0], "192.0.2.254", 3, 1)]).evidence["cause"] == "no-route"
    assert judge(refused(port=22).frames) == []


def test_a_reset_with_a_strange_ttl_is_the_path_and_not_the_peer():
    assert only(sending(5000, 3000).reset(S, ttl=255).frames).name == "connection-dropped"
    assert only(sending(5000, 3000).reset(S).frames).name == "partial-get"


def test_a_transfer_cut_after_a_request_to_stop_is_only_interrupted():
    def cut(stopped_at, command=404):
        stop = talk(AP, EP, (C, message(command, CLAIM)), at=stopped_at, port=42000).close()
        findings = judge(until(10, activated(), stop, sending(5000, 3000).wait(2).close(S)))
        return [finding.severity for finding in findings if finding.name == "partial-get"]

    assert (cut(stopped_at=2), cut(stopped_at=3.1)) == ([NOTE], ["error"])
    assert cut(stopped_at=4.5, command=403) == [NOTE]  # a shadow that fails never asks for a graceful stop


def test_an_unknown_transfer_key_is_not_blamed_on_a_path():
    finding = only(talk(EP, AP, (C, message(61000, "1#key")), (S, message(0))).wait(5).close(S).frames)
    assert (finding.name, finding.advice) == ("transfer-failed", f"Read the ShadowLog on {AP} at that time.")
    assert "transfer key is not known" in finding.summary
    assert "Code" not in finding.log_line


@pytest.mark.parametrize(("back_at", "severity"), [(0.1, NOTE), (5, NOTE), (40, ERROR)])
def test_a_missing_daemon_was_only_starting_however_soon_it_is_back(back_at, severity):
    missed = talk(CM, AP, (C, message(75, "schedd_1_2", "NEGOTIATOR", -1, 0))).close(S)
    back = talk(AP, CM, (C, message(1, text(Name="ap"))), at=back_at, port=40001).close()
    (finding,) = judge(until(45, missed, back))
    assert (finding.name, finding.severity) == ("shared-port-target-missing", severity)


def test_a_stall_names_the_slow_party():
    def cause(conversation):
        return only(until(40, conversation)).evidence["cause"]

    lossy_path = sending(5000, 3000)
    sequence = lossy_path.next[S]
    lossy_path.segment(S, b"x" * 100).wait(1).segment(S, b"x" * 100, seq=sequence)
    assert cause(sending(5000, 3000).ack(C, window=0)) == "receiver"
    assert cause(sending(5000, 3000)) == "sender"
    assert cause(lossy_path) == "path"
    assert only(until(20, sending(5000, 3000)), settings=Settings({"stall_seconds": 10})).name == "transfer-stalled"


def test_an_exit_that_is_never_acknowledged_is_an_early_close():
    transfers = finished(), finished(output=True, at=3)
    assert alarms(judge(job(*transfers))) == []
    finding = only(job(*transfers, acknowledged=False))
    assert (finding.name, finding.evidence["awaited"]) == ("early-close", "job_exit_reply")


def test_the_unacknowledged_exit_of_a_job_with_no_id_names_none():
    turns = [(C, message(444, CLAIM, 1, {})), (S, message(1)), (S, message(-65, 0, 100, {}))]
    assert "the exit of a job, which" in only(until(10, talk(AP, EP, *turns).close())).summary


def test_output_is_not_missed_where_an_unreadable_connection_may_have_carried_it():
    hidden = dial(EP, AP, 3, 43000).connect().skip(C, 5000).ack(S).close()
    assert alarms(judge(job(finished(), hidden))) == []


def test_only_the_side_that_owes_a_reply_closes_early():
    def query():
        return talk(DESK, CM, (C, message(5, {})))

    assert only(query().close(S).frames).name == "early-close"
    assert judge(query().close(C).frames) == []


def test_a_late_round_of_updates_is_reordered_and_not_lost():
    assert only(updates(1, 4, 2, 3, 5)).name == "reordered-update"


def test_a_restart_is_neither_reordered_nor_a_duplicate():
    assert names(judge([*updates(1, 2, 3), update(slot(1) | text(DaemonStartTime=2), 20)])) == ["daemon-restarted"]


def test_lost_fragments_are_a_warning_only_beyond_what_a_capture_drops_by_chance():
    def severity(broken):
        sent = [fragments(n, 5 * n, [1] * (n in broken)) for n in range(1, 20)]
        (finding,) = judge(until(120, *sent))
        return finding.name, finding.severity

    assert severity({4}) == ("lost-update", NOTE)
    assert severity({3, 5, 7, 9, 11, 13}) == ("lost-update", WARNING)


def test_a_burst_of_updates_is_not_taken_for_a_timer():
    steady = [update(text(Name="ap2"), 20 * n, EP, 2) for n in range(10)]
    busy = [update(text(Name="ap"), 5 * n, AP, 1) for n in range(6)]
    assert judge(until(200, steady, busy)) == []


def test_when_every_clock_is_off_it_may_be_the_captures():
    assert [(finding.name, finding.severity) for finding in judge(clocks(3600, 3600))] == [("clock-skew", NOTE)]


def test_a_stale_session_is_a_warning_once_it_repeats_and_is_announced_again():
    assert alarms(judge(resuming(*["SID_NOT_FOUND"] * 2))) == []
    told = announcements(resuming(*["SID_NOT_FOUND"] * 4))
    assert [news.finding.severity for news, _ in told] == [NOTE, WARNING]


@pytest.mark.parametrize(
    ("offered", "problem"),
    [
        ("", "none"),
        (token(exp=START - 60), "expired"),
        (token(iss="elsewhere"), "issuer"),
        (token(kid="OLD"), "key"),
        (token(iat=START + 600), "rejected"),
        (token(exp=START + 60), "rejected"),
        (token(exp="soon", iat=float("nan")), "rejected"),
        ("%%%.\udcff", "issuer"),
    ],
)
def test_a_token_is_diagnosed(offered, problem):
    assert only(authenticating(offered)).evidence["token"]["problem"] == problem


def test_text_from_the_wire_is_masked_and_bounded():
    ack = message(text(Result=-1, HoldReasonCode=12, HoldReason=f"{CLAIM} https://u:secret@host/ " + "x" * 9000))
    finding = only(finished(True, ack).frames)
    shown = finding.summary + json.dumps(finding.evidence)
    assert KEY not in shown and "secret" not in shown
    assert len(shown) < 2000


def test_activations_told_to_try_again_fail_only_once_the_retries_are_over():
    def retries(count):
        turns = (C, message(444, CLAIM, 1, JOB)), (S, message(2))
        return until(25, *(talk(AP, EP, *turns, at=n, port=40000 + n).close() for n in range(count)))

    assert alarms(judge(retries(10))) == []
    assert only(retries(21)).evidence["refused"] == "activation"
