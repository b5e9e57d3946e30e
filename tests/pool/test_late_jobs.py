"""Jobs on a real access point whose capture began late, and how their runs ended."""

import gc
import weakref

import pytest

from cedarscope import api
from cedarscope.capture.facts import CaptureFacts
from cedarscope.pipeline.pipeline import Pipeline
from cedarscope.pipeline.reading import read_keys
from cedarscope.pool.run_table import RunBegan
from support import packets
from support.cedar import message
from support.command import run_on
from support.judging import judge, pour
from support.packets import START, Conversation, datagram, merge, write
from support.recordings import recording

C, S = 0, 1
AP, EP = "192.0.2.2", "192.0.2.11"


def jobs_of(name, keys=True):
    found = recording(name)
    return api.jobs(found.capture, [found.keys] * keys)


def test_jobs_that_were_running_get_their_ids_from_their_shadows():
    jobs = jobs_of("healthy-running-jobs.stock")
    assert [(job.job, job.owner, job.startd.machine, job.exit_code, job.runs[0].began_earlier) for job in jobs] == [
        ("1.0", "alice", "ep1.pool.example", 0, True),
        ("2.0", "alice", "ep2.pool.example", 0, True),
        ("3.0", "alice", "ep1.pool.example", 0, False),
    ]


def test_with_no_keys_each_running_job_is_still_one_row_with_its_output():
    jobs = jobs_of("healthy-running-jobs.stock", keys=False)
    assert [(job.outcome, "output" in job.phases()) for job in jobs] == [("ended", True)] * 3


def test_two_hosts_behind_one_address_keep_their_own_jobs():
    jobs = jobs_of("nat-starter-killed.stock")
    assert [(job.job, job.startd.machine, job.outcome) for job in jobs] == [
        ("1.0", "ep1.pool.example", "exited"),
        ("2.0", "ep2.pool.example", "disconnected"),
    ]


def test_who_removed_or_held_a_job_and_why_it_was_evicted():
    jobs = jobs_of("25.14/healthy-stopped-jobs.stock")
    assert [(job.job, job.outcome, job.by, job.reason, len(job.runs)) for job in jobs] == [
        ("1.0", "removed", "alice", "via condor_rm", 1),
        ("2.0", "held", "alice", "wrong input", 1),
        ("3.0", "evicted", None, "Claim vacated by the administrator", 1),
        ("4.0", "removed", "alice", "via condor_rm", 0),
        ("5.0", "idle", None, None, 0),
    ]


def test_totals_by_user_and_by_host():
    found = recording("25.14/healthy-stopped-jobs.stock")
    assert run_on(found, "jobs", "--json", "--by", "user").rows() == [
        {"user": "alice", "jobs": 5, "runs": 3, "outcomes": {"removed": 2, "held": 1, "evicted": 1, "idle": 1}}
    ]
    (host,) = api.totals_by_host(api.jobs(found.capture, found.keys))
    assert (host.name, host.jobs, host.runs) == ("ep1.pool.example", 3, 3)
    assert "3 1 removed, 1 held, 1 evicted" in " ".join(run_on(found, "jobs").out.split())


def test_a_match_seen_on_the_central_manager_is_not_called_never_activated():
    assert [job.outcome for job in jobs_of("healthy-nat.stock")] == ["matched"] * 2


@pytest.mark.parametrize("keys", [True, False])
def test_a_startds_port_outside_the_filter_is_said_to_be(keys, tmp_path):
    """A real pool with no shared port, less the packets of its startd's port."""
    found = recording("healthy-udp.stock")
    frames, key_log = packets.read(found.capture), found.keys if keys else None
    port = next(each for each in api.messages(found.capture) if each.type == "ACTIVATE_CLAIM").connection.server_port
    filtered = [frame for frame in frames if port not in (frame.headers.sport, frame.headers.dport)]
    (note,) = [finding for finding in judge(filtered, key_log) if finding.evidence.get("reason") == "filter"]
    assert (note.evidence["port"], note.hosts) == (port, [EP])
    assert not [finding for finding in judge(frames, key_log) if finding.evidence.get("reason") == "filter"]
    (job,) = api.jobs(write(tmp_path / "filtered.pcap", filtered), [found.keys] * keys)
    assert job.outcome == ("ended" if keys else "out of sight")


def activation(number, at=0.0):
    claim, job = f"<{EP}:9618>#1#{number}#abcd", {"ClusterId": number, "ProcId": 0}
    control = Conversation((AP, 40000 + number), (EP, 9618), START + at).connect()
    return control.send(C, message(444, claim, 1, job)).send(S, message(1)).send(S, message(-78)).send(C, message(0))


def test_the_exit_of_an_sshd_is_not_the_jobs(tmp_path):
    process_exit = message(304, {"EventType": '"ActivationExecutionExit"'})
    control = activation(1).wait(5).send(S, process_exit).send(C, message(0))
    (job,) = api.jobs(write(tmp_path / "ssh.pcap", control.frames))
    assert (job.outcome, "running" in job.phases()) == ("running", False)
    control.wait(20).send(S, process_exit).send(C, message(0)).send(S, message(-65, 0, 100, {})).send(C, message(0))
    (job,) = api.jobs(write(tmp_path / "exit.pcap", control.close().frames))
    assert round(job.phases()["running"]) == 25


def test_the_pool_lets_go_of_finished_runs():
    ends = [activation(n, n).send(S, message(-65, 0, 100, {})).send(C, message(0)).close().frames for n in range(100)]
    pipeline, transfer_lists = Pipeline(CaptureFacts()), []

    class Tracked(list):
        """A compiled run takes no weak reference, but what it holds does."""

    def track(began):
        began.run.transfers = Tracked()
        transfer_lists.append(weakref.ref(began.run.transfers))

    def count_at_the_end():
        if pipeline.capture.packets == len(frames) - 1:
            gc.collect()
            held.append(sum(each() is not None for each in transfer_lists))

    frames, held = merge(*ends, [datagram(b"", START + 100, dst=(AP, 123))]), []
    pipeline.pool.bus.subscribe(RunBegan, track)
    pour(frames, pipeline.engine(read_keys([], [])[0]), pipeline.capture, count_at_the_end)
    assert len(transfer_lists) == 100
    assert 0 < held[0] < 25
