"""Each incident as its reported logs and the source of its day say that it crossed the wire, and two healthy runs."""

from cedarscope import layers as cedar
from oldpools.pool import AP, CLIENT, EP, SERVER, Pool

ANNOUNCED = 4_296_162_111
DELIVERED = 2_494_562_304
INCIDENTS = {}

_EXECUTABLE = b"#!/bin/sh\nexec ./solve < params.txt\n"
_PARAMETERS = b"".join(b"step %d %d\n" % (step, step * step) for step in range(1500))
_RESULTS = b"".join(b"%d,%d\n" % (step, step**3) for step in range(400))


def incident(function):
    INCIDENTS[function.__name__.replace("_", "-")] = function
    return function


def _run(pool, **job):
    pool.activate(TransferInput="params.txt", **job)
    pool.transfer("input").file("condor_exec.exe", _EXECUTABLE, None if pool.windows else 0o755).file(
        "params.txt", _PARAMETERS
    ).complete()
    pool.execute(6)
    return pool


def _output(pool):
    return (
        pool.transfer("output").file("model.out", b"converged\n").file("model.err", b"").file("results.csv", _RESULTS)
    )


def _exit(pool):
    pool.call(pool.exit_call())
    pool.deactivate()
    pool.control.tcp("close", SERVER)
    return pool


@incident
def old_partial_get():
    """the shadow goes away 8 minutes into an input file of over 4 GiB. All but one segment in every 10 s of the
    file's data is left out, as a gap in the capture."""
    pool = Pool("7.2.1", (2009, 3, 2))
    pool.activate(TransferInput="disk.vmss")
    sandbox = pool.transfer("input").file("condor_exec.exe", _EXECUTABLE, 0o755).announce("disk.vmss", ANNOUNCED)
    segment, samples = bytes(pool.mss), 48
    sandbox.data(segment)
    stride, extra = divmod(DELIVERED - len(segment), samples)
    for sample in range(samples):
        pool.wait(10)
        sandbox.gap(stride - len(segment) + (0 if sample else extra)).data(segment)
    sandbox.wire.tcp("fin", SERVER)
    pool.control.tcp("fin", CLIENT)
    # The starter finds both sockets closed before it writes, so neither its ack nor its error is ever sent.
    for wire, side in ((sandbox.wire, CLIENT), (pool.control, SERVER)):
        wire.tcp("fin", side)
        wire.tcp("ack", 1 - side)
    return pool


@incident
def old_reset_on_output():
    """the shadow cannot chmod an output file, acks out of turn and resets; the starter takes the ack for a go-ahead,
    and asserts. The chmod is a likely cause, not a known one."""
    pool = _run(Pool("7.4.4", (2010, 11, 15)))
    sandbox = pool.transfer("output").file("model.out", b"converged\n").name("results.csv").ask(SERVER)
    sandbox.ack(SERVER, 1, reason=f"SHADOW at {AP} failed to receive file /mnt/smb/alice/run/model.out")
    sandbox.wire.tcp("reset", SERVER)
    pool.report_error("Assertion ERROR on (m_ft_info.hold_code != 0)")
    pool.control.say(SERVER, pool.exit_call(), acked=False)
    pool.control.tcp("reset", CLIENT)
    return pool


@incident
def old_spool_failure():
    """on Windows, the files that an evicted job saves all arrive, and the shadow cannot write them to the spool
    (hold 12/2)."""
    pool = _run(Pool("7.8.8", (2013, 4, 8), windows=True), WhenToTransferOutput="ON_EXIT_OR_EVICT")
    pool.deactivate(forcibly=False)
    pool.wait(1)
    path = r"C:\condor\spool\1\0\cluster1.proc0.subproc0.tmp\_condor_stdout"
    reason = f"SHADOW at {AP} failed to write to file {path}: (errno 2) No such file or directory"
    sandbox = pool.transfer("output", final=False).file("_condor_stdout", b"step 1\r\n").file("state.dat", _RESULTS)
    sandbox.finished().ack(CLIENT).ack(SERVER, -1, 12, 2, reason).close(SERVER)
    pool.call(cedar.job_termination(ad=pool.ad(ExitBySignal=False, ExitCode=0)))
    failed = f"STARTER at {EP} failed to send file(s) to <{AP}:32901>; {reason}"
    pool.report_error(failed, HoldReasonCode=12, HoldReasonSubCode=2)
    pool.control.tcp("close", CLIENT)
    return pool


@incident
def old_output_unread():
    """a job's whole output fits in the socket buffers; the busy shadow serves the exit first and leaves without
    reading it. The likelier of two sequences that fit the logs."""
    pool = _run(Pool("6.6.10", (2005, 9, 12)))
    sandbox = _output(pool).finished()
    sandbox.wire.tcp("fin", CLIENT)
    sandbox.wire.tcp("ack", SERVER)
    pool.control.say(SERVER, pool.exit_call())
    pool.wait(3)
    pool.control.say(CLIENT, cedar.job_exit_reply())
    pool.deactivate()
    sandbox.wire.tcp("reset", SERVER)
    pool.control.tcp("close", CLIENT)
    return pool


@incident
def old_output_unsent():
    """a job exits with 0, and the starter never opens the output transfer. The other sequence that fits the logs."""
    return _exit(_run(Pool("6.6.10", (2005, 9, 12))))


@incident
def healthy_old_6():
    """a good run with no acks. The shadow reads the output and closes it before it serves the exit."""
    pool = _run(Pool("6.6.10", (2005, 9, 12)))
    _output(pool).complete()
    return _exit(pool)


@incident
def healthy_old_7():
    """a good run, in which the shadow gives its go-ahead one file at a time."""
    pool = _run(Pool("7.4.4", (2010, 11, 15)))
    _output(pool).complete()
    return _exit(pool)
