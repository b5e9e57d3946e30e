"""Healthy pools, and the things that jobs and their owners do."""

import time

from ..network import address
from ..pool import USER
from ..recorded_pool import RecordedPool
from .registry import scenario
from .steps import FEW_UPDATES, job_ends

_AWAIT_GO = "until [ -e /tmp/go ]; do sleep 1; done"
_CHIRP_CALLS = (
    "get_job_attr ClusterId",
    "set_job_attr Progress 50",
    "set_job_attr_delayed ChirpStage 2",
    "get_job_attr_delayed ChirpStage",
    "ulog halfway",
    "fetch remote.txt local.txt",
    "put local.txt copy.txt",
    "read -offset 2 remote.txt 8",
    "write -offset 4 copy.txt local.txt 6",
    "stat remote.txt",
    "lstat remote.txt",
    "statfs .",
    "access remote.txt r",
    "getdir folder",
    "getdir -l folder",
    "whoami",
    "whoareyou ap.pool.example",
    "link copy.txt hard.txt",
    "link -s copy.txt soft.txt",
    "readlink soft.txt",
    "chmod copy.txt 600",
    "chown copy.txt $(id -u alice) $(id -g alice)",
    "lchown soft.txt $(id -u alice) $(id -g alice)",
    "truncate copy.txt 3",
    "utime copy.txt 1700000000 1700000000",
    "remove hard.txt",
    "rmdir empty",
    "rmdir -r folder",
    "stat nowhere.txt",
)


def _begin_on_access_point(p: RecordedPool) -> None:
    p.begin("cm", "ap", "ep1", on="ap")
    p.ready()


@scenario()
def healthy_spool(p: RecordedPool) -> None:
    """A job is spooled with condor_submit -spool and fetched with condor_transfer_data; `-i any` on the access
    point."""
    _begin_on_access_point(p)
    p.put("in.bin", p.random.randbytes(p.random.randrange(70_000, 90_000)))
    p.submit("tac in.bin > out.bin", "transfer_input_files = in.bin", flags="-spool")
    p.sees("ap", "ShadowLog", "EXITING WITH STATUS")
    time.sleep(2)
    p.sh("ap", "condor_transfer_data 1.0", USER)
    p.note_files("input", "in.bin")
    p.note_files("output", "out.bin")


@scenario()
def healthy_evict(p: RecordedPool) -> None:
    """A job is vacated, sends a checkpoint file, starts again and is removed with condor_rm."""
    p.begin("cm", "ap", "ep1")
    p.ready()
    p.submit("echo 1 >> state; exec sleep 300", "when_to_transfer_output = ON_EXIT_OR_EVICT")
    p.job("Job executing")
    time.sleep(2)
    p.sh("ap", "condor_vacate_job 1.0", USER)
    p.job("Job executing", count=2)
    p.sh("ap", "condor_rm 1.0", USER)
    p.job("aborted")
    time.sleep(3)


@scenario(FEW_UPDATES)
def healthy_many_jobs(p: RecordedPool) -> None:
    """Four jobs run in turn on one claim, and job 1.N exits with N; `-i any` on the access point."""
    _begin_on_access_point(p)
    lines = "arguments = $(Process)\nrequest_cpus = 2"
    p.submit("head -c $((2000 + $1)) /dev/zero > out.$1; exit $1", lines, queue=4)
    job_ends(p, count=4)
    p.note_files("output", *(f"out.{number}" for number in range(4)))
    p.truth["exit_codes"] = {f"1.{number}": number for number in range(4)}
    p.truth["claims_accepted"] = p.log("ep1", "StartLog").count("Request accepted")


@scenario(FEW_UPDATES)
def healthy_factory(p: RecordedPool) -> None:
    """The schedd makes two jobs, one at a time, from a submit description (late materialization); `-i any` on the
    access point."""
    _begin_on_access_point(p)
    p.submit("true", "max_materialize = 1\narguments = $(Item)", queue="Item in (first, second)")
    job_ends(p, count=2)


@scenario(FEW_UPDATES, "MASTER_BACKOFF_CONSTANT = 1")
def healthy_reconnect(p: RecordedPool) -> None:
    """The schedd is restarted under a running job; a new shadow reconnects and the job completes; `-i any` on the
    access point."""
    _begin_on_access_point(p)
    p.submit(f"{_AWAIT_GO}; echo done")
    p.job("Job executing")
    time.sleep(2)
    p.tools("ap", "condor_restart -fast -daemon schedd")
    p.note_log("ap", "ShadowLog", "Reconnect SUCCESS")
    p.sh("ep1", "touch /tmp/go")
    job_ends(p)


@scenario(FEW_UPDATES)
def healthy_chirp(p: RecordedPool) -> None:
    """A job makes nearly every call of condor_chirp, and the starter relays them to the shadow; `-i any` on the access
    point."""
    _begin_on_access_point(p)
    p.put("remote.txt", b"read from the access point\n")
    p.put("folder/file.txt", b"")
    p.work("empty").mkdir()
    script = "\n".join(f"/usr/libexec/condor/condor_chirp {call} >&2; echo $?" for call in _CHIRP_CALLS)
    p.submit(script, "want_io_proxy = true")
    job_ends(p)
    # Some calls exit with a count of bytes. 255 is failure.
    p.truth["chirp_statuses"] = dict(zip(_CHIRP_CALLS, map(int, p.work("job.out").read_text().split()), strict=True))


@scenario(FEW_UPDATES, "STARTER_INITIAL_UPDATE_INTERVAL = 1")  # that update tells the startd where the starter is
def healthy_streamed(p: RecordedPool) -> None:
    """A job's input, output and error are streamed, and condor_tail reads a file in its sandbox; `-i any` on the
    access point."""
    _begin_on_access_point(p)
    p.put("job.in", b"streamed in\n")
    script = "cat; for n in 1 2 3 4 5 6; do echo out $n; echo error $n >&2; echo $n >> steps; sleep 1; done"
    streams = "stream_input = true\nstream_output = true\nstream_error = true"
    p.submit(f"{script}\n{_AWAIT_GO}", f"input = job.in\n{streams}\ntransfer_output_files = steps")
    p.job("Job executing")
    time.sleep(2)
    p.tools("ap", "condor_tail -no-stdout 1.0 steps", user=USER)
    p.sh("ep1", "touch /tmp/go")
    job_ends(p)
    p.truth["streamed_output"] = p.work("job.out").read_text()


@scenario(FEW_UPDATES)
def healthy_hold(p: RecordedPool) -> None:
    """A running job is suspended, continued, held, edited and released, and then completes; `-i any` on the access
    point."""
    _begin_on_access_point(p)
    p.submit("exec sleep $1", "arguments = 300")
    p.job("Job executing")
    time.sleep(1)
    p.tools("ap", "condor_suspend 1.0", user=USER)
    p.job("Job was suspended")
    p.tools("ap", "condor_continue 1.0", user=USER)
    p.job("Job was unsuspended")
    p.tools("ap", "condor_hold -reason 'wrong arguments' 1.0", user=USER)
    p.job("Job was held")
    edits = ("condor_qedit 1.0 Args '\"1\"'", "condor_qedit -constraint true Note 7", "condor_prio -p 5 1.0")
    p.tools("ap", "condor_q -hold", *edits, "condor_release 1.0", user=USER)
    job_ends(p)


@scenario(FEW_UPDATES)
def healthy_url(p: RecordedPool) -> None:
    """Plug-ins fetch a job's input from http:// and file:// URLs, and send one output to a file:// URL. Needs a mode
    with keys: HTCondor sends URLs only encrypted."""
    p.begin("cm", "ap", "ep1", "desk")
    p.put("web.txt", b"from the web server\n", "desk")
    p.put("disk.txt", b"from the execute host\n", "ep1")
    p.spawn("desk", "exec python3 -m http.server 8000 >/dev/null 2>&1")
    p.ready()
    inputs = [f"http://{address('desk')}:8000/web.txt", "file:///srv/host/work/disk.txt"]
    output = "file:///tmp/both.txt"
    lines = f'transfer_input_files = {", ".join(inputs)}\ntransfer_output_remaps = "both.txt = {output}"'
    p.submit("cat web.txt disk.txt > both.txt", lines)
    job_ends(p)
    p.truth["urls"] = {"input": inputs, "output": [output]}
    p.truth["uploaded"] = p.sh("ep1", "cat /tmp/both.txt")
