"""File transfers that go wrong."""

import os
import shutil
import signal
import time
from pathlib import Path

from scapy.layers.inet import TCP
from scapy.utils import rdpcap, wrpcap

from ..recorded_pool import RecordedPool
from .healthy import healthy
from .registry import scenario

_ONE_ATTEMPT = "requirements = NumShadowStarts =!= 1"
_FILETRANS_DOWNLOAD = (61001).to_bytes(8)


@scenario()
def partial_get(p: RecordedPool) -> None:
    """The shadow dies while it sends a sparse input file of over 4 GiB."""
    p.begin("cm", "ap", "ep1")
    p.ready()
    size = 4_296_162_111 + (p.random.randrange(10**8) if p.seed else 0)
    os.truncate(p.put("disk.vmss", b""), size)
    p.slow("ap")
    p.submit("true", f"transfer_input_files = disk.vmss\n{_ONE_ATTEMPT}")
    p.sees("ep1", "StarterLog*", f"Receiving {size} bytes")
    time.sleep(1.5)
    p.kill("ap", "condor_shadow")
    line = p.sees("ep1", "StarterLog*", "get_file(): ERROR")
    p.truth["starter_says"] = line[line.index("get_file") :]
    time.sleep(2)


@scenario()
def reset_on_output(p: RecordedPool) -> None:
    """The shadow dies while the starter sends output: the starter's writes meet a reset."""
    p.begin("cm", "ap", "ep1")
    p.ready()
    p.slow("ep1")
    size = p.random.randrange(3_000_000, 4_000_000)
    p.submit(f"head -c {size} /dev/zero > big.out", _ONE_ATTEMPT)
    p.sees("ap", "ShadowLog", f"Receiving {size} bytes")
    time.sleep(0.7)
    p.kill("ap", "condor_shadow")
    p.truth["announced"] = size
    time.sleep(4)


@scenario()
def write_failure(p: RecordedPool) -> None:
    """The folder for the job's output vanishes: every byte arrives, and the shadow cannot write it (hold 12)."""
    p.begin("cm", "ap", "ep1")
    p.ready()
    p.put("results/keep", b"")
    p.submit("echo hello; sleep 3", "output = results/job.out")
    p.job("Job executing")
    shutil.rmtree(p.work("results"))
    p.work("results").symlink_to("/unmounted/results")
    p.job("Job was held")
    time.sleep(2)


@scenario()
def missing_input(p: RecordedPool) -> None:
    """An input file does not exist: the shadow cannot read it (hold 13/2)."""
    p.begin("cm", "ap", "ep1")
    p.ready()
    p.submit("true", "transfer_input_files = nowhere.dat\nskip_filechecks = true")
    p.job("Job was held")
    time.sleep(2)


@scenario()
def stalled_transfer(p: RecordedPool) -> None:
    """The starter freezes for 40 s during an input file (zero window), then the job completes."""
    p.begin("cm", "ap", "ep1")
    p.ready()
    p.slow("ap")
    p.net("ep1", "sysctl -qw net.ipv4.tcp_rmem='4096 32768 65536'")
    p.put("in.bin", bytes(900_000))
    p.submit("true", "transfer_input_files = in.bin")
    p.sees("ep1", "StarterLog*", "Receiving 900000 bytes")
    p.kill("ep1", "condor_starter", signal.SIGSTOP)
    time.sleep(40)
    p.kill("ep1", "condor_starter", signal.SIGCONT)
    p.job("Job terminated")
    p.note_files("input", "in.bin")
    time.sleep(2)


@scenario(edited=True)
def missing_output(p: RecordedPool) -> None:
    """Edited, not recorded as is: a healthy run with its output-transfer connection cut out, so the job exits 0 and no
    output comes back. Needs `raw`."""
    healthy(p)
    p.recording.close()
    _cut_connection(p.pcap, holding=_FILETRANS_DOWNLOAD)
    p.truth["files"] = [file for file in p.truth["files"] if file["direction"] == "input"]


def _cut_connection(pcap: Path, holding: bytes) -> None:
    packets = rdpcap(str(pcap))
    (port,) = {packet[TCP].sport for packet in packets if TCP in packet and holding in bytes(packet[TCP].payload)}
    wrpcap(str(pcap), [one for one in packets if TCP not in one or port not in (one[TCP].sport, one[TCP].dport)])
