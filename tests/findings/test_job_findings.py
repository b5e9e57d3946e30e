"""What the findings about jobs say, and that one cause gives one of them."""

import pytest

from cedarscope.findings.occurrence import NOTE, USER
from support import packets
from support.cedar import message
from support.judging import alarms, judge, names
from support.packets import START, Conversation, datagram, merge
from support.recordings import recording

C, S = 0, 1
AP, EP = "192.0.2.2", "192.0.2.11"


def findings_of(name, keys=True):
    found = recording(name)
    return judge(packets.read(found.capture), found.keys if keys else None)


@pytest.mark.parametrize("keys", [True, False])
@pytest.mark.parametrize(
    ("name", "went", "host", "log", "reconnect"),
    [
        ("starter-killed.stock", "starter", EP, "StarterLog", "failed"),
        ("shadow-killed.stock", "shadow", AP, "SchedLog", "not tried"),
    ],
)
def test_a_silent_jobs_lost_daemon_is_one_finding_about_the_side_that_went(name, went, host, log, reconnect, keys):
    (finding,) = findings_of(name, keys)
    assert (finding.name, finding.hosts[0], finding.jobs) == ("job-disconnected", host, ["1.0"] * keys)
    assert (finding.evidence["went"], finding.evidence["reconnect"]) == (went, reconnect)
    assert not finding.evidence["at_start_up"]
    assert log in finding.advice


def test_a_shadow_killed_in_a_transfer_is_the_transfers_finding():
    (finding,) = findings_of("partial-get.stock")
    assert (finding.name, finding.jobs) == ("partial-get", ["1.0"])
    assert "job 1.0 of alice lost its shadow" in finding.evidence["consequences"]


@pytest.mark.parametrize("keys", [True, False])
def test_a_schedds_restart_leaves_no_word_about_its_jobs(keys):
    assert "job-disconnected" not in names(findings_of("healthy-reconnect.stock", keys))


def test_a_preempted_job_is_told_once_with_the_reason():
    (finding,) = findings_of("25.14/job-preempted.stock")
    assert (finding.name, finding.count, finding.occurrences[0].owner) == ("job-restarting", 1, "alice")
    assert "PREEMPT expression" in finding.summary


def test_holds_are_the_owners_to_mend_and_the_jobs_own_policy_is_no_alarm():
    findings = findings_of("25.14/job-held.stock")
    (finding,) = alarms(findings)
    assert (finding.jobs, finding.fix_by, finding.evidence["hold_code"]) == (["1.0"], USER, 6)
    assert "alice" in finding.summary and "/nowhere" in finding.summary


def test_a_match_with_a_machine_that_does_not_answer_is_told_with_the_failed_dial():
    (finding,) = findings_of("firewall-drop.stock")
    assert finding.name == "connect-failed"
    assert finding.evidence["consequences"][0].startswith("job 1.0 was matched to slot1@ep1.pool.example")


def run(number, at, **job):
    claim, job = f"<{EP}:9618>#1#{number}#abcd", {"ClusterId": number, "ProcId": 0} | job
    control = Conversation((AP, 40000 + number), (EP, 9618), START + at).connect()
    return control.send(C, message(444, claim, 1, job)).send(S, message(1)).wait(3)


def good(control):
    return control.send(S, message(-65, 0, 100, {})).send(C, message(0)).close()


def judged(*controls):
    ticks = [datagram(b"", START + second, dst=(AP, 123)) for second in range(50)]
    findings = judge(merge(ticks, *(control.frames for control in controls)))
    return [finding for finding in findings if finding.name != "cleartext-secret"]


def test_a_host_that_ends_one_job_after_another_is_one_finding():
    (finding,) = judged(*(run(n, 10 * n).close(S) for n in range(4)))
    assert (finding.name, finding.count, finding.hosts[0]) == ("job-restarting", 1, EP)
    assert "ended 4 runs in a row" in finding.summary


def test_a_good_job_breaks_the_row_and_jobs_that_end_together_make_none():
    broken = judged(run(0, 0).close(S), run(1, 10).close(S), good(run(2, 20)), run(3, 30).close(S))
    together = judged(*(run(n, 0).close(S) for n in range(4)))
    assert [(finding.name, finding.count) for finding in broken] == [("job-disconnected", 3)]
    assert [(finding.name, finding.count) for finding in together] == [("job-disconnected", 4)]


def test_a_shadow_that_goes_with_no_move_by_the_schedd_may_be_a_shutdown():
    assert [(finding.name, finding.severity) for finding in judged(run(1, 0).close(C))] == [("job-disconnected", NOTE)]


def test_the_end_of_a_slot_for_common_files_is_no_loss():
    assert judged(run(1, 0, ProcId=-1000).close(C)) == []


def test_an_error_with_no_hold_is_quoted():
    error = {"EventTypeNumber": 21, "ErrorMsg": '"Cannot create the scratch directory"'}
    (finding,) = judged(run(1, 0).send(S, message(284, error)).close(S))
    assert (finding.name, finding.evidence["reason"]) == ("job-disconnected", "Cannot create the scratch directory")
