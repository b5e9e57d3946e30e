import re

import pytest

from cedarscope import api
from cedarscope.protocol.commands import ACTIVATE_CLAIM
from cedarscope.streams.flow import CALLER
from support.cedar import message, values
from support.command import run_on
from support.packets import Conversation, datagram, write
from support.recordings import recording, recordings


def terminated(found):
    """Each job's exit code, from the job log that HTCondor wrote."""
    if "attached late" in found.truth["story"]:
        return {}  # the log holds jobs that the capture does not
    log = "\n".join(found.truth.get("job_log", []))
    ends = re.findall(r"005 \(0*(\d+)\.(\d+)\.000\).*\n.*return value (\d+)", log)
    return {f"{cluster}.{int(proc)}": int(code) for cluster, proc, code in ends}


@pytest.mark.parametrize("found", [found for found in recordings(r"^\d") if terminated(found)], ids=str)
def test_exit_codes_are_those_of_the_job_log(found):
    jobs = {row["job"]: row["exit_code"] for row in run_on(found, "jobs", "--json").rows()}
    assert terminated(found).items() <= jobs.items()


def events(name, keys=True):
    found = recording(name)
    return [[step.event for step in job.steps] for job in api.jobs(found.capture, [found.keys] * keys)]


@pytest.mark.parametrize("name", ["healthy.stock", "healthy.raw", "healthy-ccb.stock", "25.14/healthy.stock"])
def test_a_job_from_match_to_release(name):
    (life,) = events(name)
    assert [event for event in life if event not in ("submit", "offer", "hang-up", "deactivate")] == [
        *("match", "claim", "claimed", "activate", "activated", "input-start", "input-complete", "execute"),
        *("finish", "output-start", "output-complete", "exit", "release"),
    ]


@pytest.mark.parametrize("keys", [True, False])
def test_many_jobs_share_one_claim_and_each_has_its_own_transfers(keys):
    found = recording("healthy-many-jobs.stock")
    jobs = api.jobs(found.capture, [found.keys] * keys)
    assert [job.job for job in jobs] == (["1.0", "1.1", "1.2", "1.3"] if keys else [None] * 4)
    assert len({job.claim for job in jobs}) == 1
    transfers = [[step.event for step in job.steps if step.event.endswith("-complete")] for job in jobs]
    assert transfers == [["input-complete", "output-complete"]] * 4


@pytest.mark.parametrize("keys", [True, False])
def test_a_reconnect_continues_the_activation(keys):
    (life,) = events("healthy-reconnect.stock", keys)
    assert life.index("hang-up") < life.index("reconnect") < life.index("output-complete")


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("write-failure.stock", "held"),
        ("healthy-evict.stock", "stopped"),
        ("partial-get.stock", "disconnected"),
        ("firewall-drop.stock", "never activated"),
    ],
)
def test_how_a_job_ended(name, outcome):
    found = recording(name)
    assert [(job.job, job.outcome) for job in api.jobs(found.capture, found.keys)] == [("1.0", outcome)]


def test_an_activation_over_udp_starts_no_job(tmp_path):
    """No connection would ever end it, so it would be followed for good."""
    request = (ACTIVATE_CLAIM, "<192.0.2.11:9618>#1#1#abcd", 1, {"ClusterId": 1, "ProcId": 0})
    over_tcp = write(tmp_path / "tcp.pcap", Conversation().connect().send(CALLER, message(*request)).frames)
    over_udp = write(tmp_path / "udp.pcap", [datagram(values(*request))])
    assert [job.job for job in api.jobs(over_tcp)] == ["1.0"]
    assert [found.type for found in api.messages(over_udp)] == ["ACTIVATE_CLAIM"]
    assert api.jobs(over_udp) == []


def test_the_ladder_shows_who_hung_up():
    ladder = run_on(recording("partial-get.stock"), "jobs", "--job", "1.0").out
    assert re.search(r"negotiator +schedd +shadow +startd +starter", ladder)
    assert re.search(r"\| +\| +\|-+>\|  hang-up", ladder)
