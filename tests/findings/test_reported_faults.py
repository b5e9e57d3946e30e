"""What the findings say of faults that were rebuilt from admins' public reports, and of their near misses."""

import pytest

from cedarscope.findings.fitting import special_terms
from cedarscope.findings.occurrence import ERROR, NOTE, WARNING
from cedarscope.pool.negotiation import Request
from support import packets
from support.cedar import message, values
from support.judging import judge, names
from support.packets import START, Conversation, datagram, merge
from support.recordings import recordings

CM, AP = "192.0.2.1", "192.0.2.2"


def findings_of(name, keys=True):
    (found,) = recordings(rf"/{name}\.stock$")
    return judge(packets.read(found.capture), found.keys if keys else None)


@pytest.mark.parametrize(
    ("name", "keys", "phrases"),
    [
        ("collectors-disagree", True, ["cm2.pool.example", "192.0.2.1 does answer"]),
        ("collectors-disagree", False, ["192.0.2.1 does answer"]),
        ("credd-missing", False, ["to find a credd"]),
        ("credd-not-listed", True, ["the credd ap.pool.example", "DAEMON_LIST"]),
        ("folder-not-shared", False, ["starter on ep1.pool.example", "probably on an error"]),
        (
            "no-container-runtime",
            True,
            ["no slot meets its requirements", "TARGET.HasContainer and TARGET.HasDockerURL."],
        ),
        ("other-filesystem-domain", True, ["FileSystemDomain", "should_transfer_files = YES"]),
        ("removed-by-policy", True, ["over the limit on wall time", "2 jobs"]),
        ("schedd-at-running-limit", True, ["MAX_JOBS_RUNNING of 1, with 2 jobs idle"]),
        ("spool-unwritable", False, ["SchedLog"]),
        ("start-wants-attribute", True, ["probably their START", "DESIRED_Sites"]),
    ],
)
def test_the_one_finding_says_why(name, keys, phrases):
    (finding,) = findings_of(name, keys)
    for phrase in phrases:
        assert phrase in f"{finding.summary} {finding.advice}"


@pytest.mark.parametrize("keys", [True, False])
def test_a_deadlock_is_one_finding_and_hides_no_other(keys):
    """The recording happens to hold one, between the schedd and the negotiator."""
    findings = findings_of("execute-folder-gone", keys)
    assert names(findings) == ["daemon-unresponsive", "job-disconnected"]
    assert "deadlock" in findings[0].summary


@pytest.mark.parametrize(("later", "count"), [(0, 1), (8, 2)])
def test_waits_that_did_not_begin_together_are_no_deadlock(later, count):
    def call(client, server, daemon, target, command, at):
        policy = {"Command": command, "NewSession": '"YES"', "Subsystem": f'"{daemon}"'}
        talk = Conversation((client, 40000), (server, 9618), START + at).connect()
        return (
            talk.send(0, message(75, f"{target}_1_2", daemon, -1, 0) + message(60010, policy)).wait(20).close(0).frames
        )

    ticks = [datagram(b"", START + second, dst=(CM, 123)) for second in range(35)]
    calls = call(AP, CM, "SCHEDD", "negotiator", 421, 1), call(CM, AP, "NEGOTIATOR", "schedd", 416, 1 + later)
    findings = judge(merge(ticks, *calls))
    assert [(each.severity, "deadlock" in each.summary) for each in findings] == [(ERROR, not later)] * count


@pytest.mark.parametrize("keys", [True, False])
def test_a_call_to_a_daemon_that_was_just_told_to_stop_is_a_note(keys):
    (finding,) = findings_of("healthy-fast-shutdown", keys)
    assert (finding.name, finding.severity) == ("shared-port-target-missing", NOTE)


def test_a_users_removal_is_nothing_and_the_jobs_own_policy_a_note():
    (finding,) = findings_of("healthy-removals")
    assert (finding.name, finding.severity, list(finding.jobs)) == ("job-removed", NOTE, ["2.0"])


@pytest.mark.parametrize("name", ["healthy-removals", "healthy-fast-shutdown", "healthy-evict", "healthy-hold"])
def test_a_run_that_is_stopped_on_purpose_is_not_taken_for_an_error(name):
    assert "job-disconnected" not in names(findings_of(name, keys=False))


@pytest.mark.parametrize(
    ("shadows", "severity", "is_over"), [((5, 5, 5), WARNING, False), ((5, 5, 4), WARNING, True), ((5, 4), NOTE, True)]
)
def test_a_schedds_limit_counts_once_it_lasts(shadows, severity, is_over):
    ad = {"Name": '"ap"', "MaxJobsRunning": 5, "TotalIdleJobs": 1}
    frames = [
        datagram(values(1, ad | {"ShadowsRunning": running}), START + 20 * n, (AP, 40000), ident=n + 1)
        for n, running in enumerate(shadows)
    ]
    (finding,) = judge(frames)
    assert (finding.name, finding.severity, bool(finding.over)) == ("schedd-at-limit", severity, is_over)


@pytest.mark.parametrize(
    ("requirements", "terms"),
    [
        ('(TARGET.Arch == "X86_64") && (TARGET.Memory >= RequestMemory) && (TARGET.HasFileTransfer)', []),
        ("((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer))", []),
        ('(Site == "a" || Site == "b") && (TARGET.Disk >= RequestDisk)', ['Site == "a" || Site == "b"']),
        ("TARGET.Memory >= RequestDisk", ["TARGET.Memory >= RequestDisk"]),
        ("", []),
    ],
)
def test_only_what_condor_submit_adds_is_usual(requirements, terms):
    assert special_terms(Request(0.0, 0.0, 0.0, 0.0, requirements)) == terms


def talk(*turns, at=0.0, port=40000, server=(CM, 9618)):
    conversation = Conversation((AP, port), server, START + at).connect()
    for side, data in turns:
        conversation.send(side, data)
    return conversation


def test_a_job_submitted_on_hold_by_an_unnamed_user_is_no_finding():
    calls = [(0, message(1112, 10003, 1)), (1, message(0)), (0, message(10006, 1, 0, "15", "HoldReasonCode"))]
    assert judge(talk(*calls, (1, message(0)), (0, message(10007)), (1, message(0))).close().frames) == []


@pytest.mark.parametrize(("target", "severity"), [("data1_2_45_3fd1_1", NOTE), ("startd_45_3fd1", ERROR)])
def test_a_reconnect_to_a_starter_that_has_ended_is_a_note(target, severity):
    request = message(75, target, "SHADOW", -1, 0) + message(60010, {"Command": 1200, "Subsystem": '"SHADOW"'})
    (finding,) = judge(talk((0, request)).reset(1).frames)
    assert (finding.name, finding.severity) == ("shared-port-target-missing", severity)


@pytest.mark.parametrize("says", ["update", "goodbye", "nothing"])
def test_a_daemon_that_is_heard_after_its_namesake_began_has_not_restarted(says):
    def update(started, sequence):
        ad = {"Name": '"ap"', "MyAddress": f'"<{AP}:{5000 + started}>"', "UpdateSequenceNumber": sequence}
        return message(1, ad | {"DaemonStartTime": started})

    first, second = talk((0, update(1, 1))).wait(20), talk((0, update(2, 1)), at=10, port=40001)
    if says != "nothing":
        first.send(0, update(1, 2) if says == "update" else message(14, {"Name": '"ap"'}))
    assert ("daemon-restarted" in names(judge(merge(first.frames, second.frames)))) == (says == "nothing")
