import json
import re
from datetime import UTC

import pytest

from cedarscope import api
from cedarscope.why.question import Question
from cedarscope.why.subject import parse_subject
from cedarscope.zone import Zone
from support.cedar import message
from support.command import run
from support.packets import Conversation, merge, read, shift, write
from support.recordings import recording


def why(subject, name, keys=True):
    found = recording(name)
    return api.why(subject, found.capture, [found.keys] * keys)


def names(story):
    return [finding.name for finding in story.findings]


@pytest.mark.parametrize(
    ("name", "job", "state", "words"),
    [
        ("healthy.stock", "1.0", "exited", "exited with code 0 on slot1_1@ep1"),
        ("healthy-hold.stock", "1.0", "exited", r"held by alice \(wrong arguments\)"),
        ("healthy-slips.stock", "1.0", "removed", "removed by alice"),
        ("healthy-full-pool.stock", "2.0", "idle", "no match found.*all that do are busy"),
        ("job-unmatched.stock", "1.0", "idle", "^Job 1.0 of alice is idle: it was rejected.*asks for 16 cpus"),
        ("write-failure.stock", "1.0", "held", "on hold.*results/job.out"),
        ("25.14/job-preempted.stock", "1.0", "idle", r"after 3 runs on ep1.* were evicted \(PREEMPT"),
        ("starter-killed.stock", "1.0", "interrupted", "the starter went away"),
        ("lossy-input.stock", "1.0", "exited", "retransmitted"),
        ("firewall-drop.stock", "1.0", "not started", "no SYN was answered"),
        ("claim-failed.stock", "1.0", "not started", "refused claims"),
        ("nat-starter-killed.stock", "2.0", "idle", "idle again, after 1 run on ep2"),
        ("healthy-nat.stock", "2.0", "matched", "slot1@ep2.*cannot tell what followed"),
    ],
)
def test_a_job_has_its_state_and_the_reason(name, job, state, words):
    answer = why(job, name)
    assert [story.state for story in answer.stories] == [state]
    assert re.search(words, answer.answer), answer.answer


@pytest.mark.parametrize("keys", [True, False])
@pytest.mark.parametrize(
    ("name", "machine", "state", "words"),
    [
        ("ad-rejected.stock", "ep2", "rejected", "missing because the collector .*reject"),
        ("denied.stock", "ep2", "blocked", "denied UPDATE_STARTD_AD"),
        ("expired-token.stock", "ep2", "blocked", "could not authenticate"),
        ("loopback-collector.stock", "ep1", "blocked", "loopback address"),
        ("collector-refills.stock", "cm", "collector", "runs a collector.*restarted at"),
        ("mtu-black-hole.stock", "ep1", "blocked", "large packets"),
        ("power-loss.stock", "ep2", "silent", "last heard it at 07:49:58 UTC"),
        ("power-loss.stock", "ep1", "heard", "reporting to the pool"),
        ("healthy.stock", "ep1", "left", "in good order"),
        ("healthy-hibernate.clear", "ep1", "asleep", "Offline since"),
        ("hibernate-overwritten.stock", "ep1", "asleep", "not listed as Offline"),
        ("collector-refills.stock", "ep1", "listed|heard", "missing for 26 s because the collector restarted"),
        ("startd-crash-loop.stock", "ep1", "listed|heard", "restarted 3 times, with no goodbye"),
    ],
)
def test_a_machine_has_its_state_and_the_reason(name, machine, state, words, keys):
    answer = why(machine, name, keys)
    (story,) = answer.stories
    assert re.fullmatch(state, story.state)
    assert re.search(words, answer.answer), answer.answer


@pytest.mark.parametrize(
    "typed", ["ep2", "EP2.pool.example.", "ep2.pool", "slot1@ep2", "192.0.2.12", "<192.0.2.12:9618>"]
)
def test_a_machine_is_found_as_admins_type_it(typed):
    (story,) = why(typed, "dead-before-capture.stock").stories
    assert (story.state, story.name.endswith("ep2.pool.example")) == ("silent", True)


def test_a_job_is_found_as_admins_type_it():
    (story,) = why("1.0", "write-failure.stock").stories
    assert re.fullmatch(r"ap\.pool\.example#1\.0#\d+", story.name)
    for typed in ("1", "ap#1.0", story.name):
        assert why(typed, "write-failure.stock").answer == story.answer
    for typed in ("other#1.0", "ap.pool.example#1.0#5"):
        answer = why(typed, "write-failure.stock")
        assert (answer.stories, answer.suggestions) == ([], (story.name,))


def test_near_names_are_suggested():
    assert "ep1.pool.example" in why("epp1", "power-loss.stock").suggestions
    assert why("11.0", "write-failure.stock").suggestions == ("1.0",)
    assert "No ad named slot7@ep1" in why("slot7@ep1", "power-loss.stock").answer


def test_machines_behind_a_nat_are_told_apart():
    answer = why("192.0.2.100", "nat-power-loss.stock")
    assert "is not one machine" in answer.answer
    stories = {story.name: story for story in answer.stories}
    assert (stories["ep1.pool.example"].state, names(stories["ep1.pool.example"])) == ("listed", [])
    assert (stories["ep2.pool.example"].state, names(stories["ep2.pool.example"])) == ("silent", ["updates-stopped"])
    assert names(why("1.0", "nat-starter-killed.stock").stories[0]) == []


def test_with_no_keys_it_says_what_it_cannot_tell():
    job = why("2.0", "nat-starter-killed.stock", keys=False)
    assert (job.stories, [each.name for each in job.related]) == ([], ["partial-get"])
    assert "job ids are encrypted" in job.answer
    assert "Ask by address: updates come from 192.0.2.100" in why("ep2", "nat-power-loss.stock", keys=False).answer
    assert "collector" not in why("ap", "nat-starter-killed.stock", keys=False).stories[0].state


def test_the_wrong_vantage_names_the_right_one():
    (story,) = why("ep1", "healthy-chirp.stock").stories
    assert story.state == "unknown"
    assert "capture on the central manager" in story.unseen[0]
    assert "192.0.2.11 could not connect" in why("ep1", "collector-down.stock").answer


@pytest.mark.parametrize("seconds", [4000, -4000])
def test_one_packet_with_a_wrong_stamp_does_not_lengthen_the_capture(tmp_path, seconds):
    frames = read(recording("power-loss.stock").capture)
    write(tmp_path / "a.pcap", [*frames[:20], *shift([frames[20]], seconds), *frames[21:]])
    for machine in ("ep1", "ep9"):
        answer = api.why(machine, tmp_path / "a.pcap").answer
        assert re.search(r"is reporting to the pool|nothing in its 6\d s", answer), answer


def test_a_clock_that_is_set_back_makes_no_time_negative(tmp_path):
    found = recording("spool-unwritable.stock")
    frames = read(found.capture)
    write(tmp_path / "a.pcap", frames[:38] + shift(frames[38:], -3))
    assert re.search(r"in the last \d", api.why("1.0", tmp_path / "a.pcap", found.keys).answer)


def queue_reply(schedd, **job):
    talk = Conversation(("192.0.2.50", 40000), (schedd, 9618)).connect().send(0, message(516, {"Requirements": True}))
    return talk.send(1, message({"ClusterId": 12, "ProcId": 0} | job)).send(1, message({"Owner": 0})).close().frames


@pytest.fixture
def two_schedds(tmp_path):
    held = queue_reply("192.0.2.2", JobStatus=5, Owner='"alice"', HoldReason='"no \x1b[2J space"')
    write(tmp_path / "two.pcap", merge(held, queue_reply("192.0.2.3", JobStatus=2, Owner='"bob"')))
    return tmp_path / "two.pcap"


def test_each_schedds_job_is_told_apart(two_schedds):
    answer = api.why("12.0", two_schedds)
    assert answer.answer.startswith("2 schedds each have a job 12.0")
    assert {(story.facts["owner"], story.state) for story in answer.stories} == {("alice", "held"), ("bob", "running")}
    assert api.why("192.0.2.3#12.0", two_schedds).answer.startswith("Job 12.0 of bob is running")


def test_text_from_the_wire_stays_text(two_schedds):
    out = run("why", "12.0", two_schedds).out
    assert "space" in out
    assert "\x1b" not in out


def test_only_the_asked_job_is_kept():
    found, question = recording("healthy-many-jobs.stock"), Question("1.1")
    answer = question.answer(api.analyze(found.capture, found.keys, observers=[question.observer]), Zone(UTC))
    assert [job.job for job in question.observer.lives.jobs()] == ["1.1"]
    assert answer.stories[0].state == "exited"
    cluster, jobs = why("1", "healthy-many-jobs.stock"), api.jobs(found.capture, found.keys)
    assert len(cluster.stories) + cluster.omitted == sum((job.job or "").startswith("1.") for job in jobs) > 1


def test_text_and_json_open_with_the_answer():
    found = recording("power-loss.stock")
    text = run("why", "ep2", found.capture, "--keys", found.keys, "--utc").out
    told = json.loads(run("why", "ep2", found.capture, "--keys", found.keys, "--json").out)
    assert " ".join(text.split()).startswith(told["answer"])
    assert [finding["name"] for finding in told["stories"][0]["findings"]] == ["updates-stopped"]
    assert told["stories"][0]["facts"]["interval"] == "5.0 s"


def test_logs_are_quoted_for_what_is_no_finding(tmp_path):
    (tmp_path / "MasterLog").write_text("01/02/27 07:47:25 ERROR: the disk is full, so the STARTD is stopped\n")
    found = recording("healthy.stock")
    assert "the disk is full" in run("why", "ep1", found.capture, "--keys", found.keys, "--logs", f"ep1={tmp_path}").out


@pytest.mark.parametrize("typed", ["", "a b", "incident/capture.pcap", "ep1#x", "9" * 2000])
def test_a_bad_subject_gets_one_line(typed):
    result = run("why", typed, recording("healthy.stock").capture)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "why SUBJECT CAPTURE" in result.err


def test_an_address_is_no_job():
    assert parse_subject("10.0").cluster == 10
    assert parse_subject("10.0.0.1").is_address
    assert parse_subject("[2001:DB8::1]").host == "2001:db8::1"


def test_a_hold_is_told_at_one_time_though_the_starter_lingers():
    held = recording("25.14/job-held.stock")
    told = run("why", "1.0", held.capture, "--keys", held.keys).out
    assert "run 1 ended after 11 s" in told
