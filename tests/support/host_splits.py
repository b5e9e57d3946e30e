"""Turns a recording made on the bridge into the captures that its hosts would have made."""

import os
import signal
import threading
from concurrent.futures import Executor, Future

from cedarscope.pipeline.fleet import task
from cedarscope.reports.summary_json import analysis_json
from support import packets

_NOT_HOSTS = ("fe80:", "ff02:")  # IPv6's own chatter


class Inline(Executor):
    """Runs each task at once. Its result is still packed, as it does from a real worker."""

    def submit(self, function, /, *args):
        future = Future()
        future.set_result(function(*args))
        return future


def by_host(recording):
    hosts = {}
    for frame in packets.read(recording.capture):
        headers = frame.headers
        for address in {headers.src, headers.dst}:
            if not address.startswith(_NOT_HOSTS) and address not in ("", "::"):
                hosts.setdefault(address, []).append(frame)
    return hosts


def write_hosts(folder, hosts, files=1):
    """A folder for each host, with its packets rotated through some files."""
    for address, frames in hosts.items():
        (folder / address).mkdir(parents=True)
        step = -(-len(frames) // files)
        for at in range(0, len(frames), step):
            packets.write(folder / address / f"pool.pcap{at // step}", frames[at : at + step])
    return folder


def comparable(report):
    """A JSON report without what depends on the files: frame numbers, and the count of copies."""
    for finding in report["findings"]:
        for part in (finding, *finding["occurrences"]):
            del part["frames"]
            part["evidence"] = {name: value for name, value in part["evidence"].items() if name != "frames_in"}
    del report["capture"]["duplicates"]
    return report


def report_of(analysis):
    return comparable(analysis_json(analysis))


# These run in workers.


def hold_one_task(marker):
    """Makes the first task to reach the end of its files write its pid to `marker`, and wait there to be killed."""
    finish = task.add_facts

    def held(total, facts):
        try:
            os.symlink(str(os.getpid()), marker)
        except FileExistsError:
            return finish(total, facts)
        return threading.Event().wait()

    task.add_facts = held


def die_on(host, lives, function, work):
    """Kills its own process at a host's task, once for each file in the folder `lives`."""
    if work.paths[0].endswith(host) and (life := next(lives.iterdir(), None)):
        life.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return function(work)
